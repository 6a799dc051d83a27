"""`to_jax`. What it shares with `to_torch` is tested there."""

from functools import partial

import numpy as np
import pytest

import adnb
from adnb.interop.flat import FlatFunction
from tests.incremental.notebook import Notebook


@pytest.fixture(scope="module", autouse=True)
def _import_jax():
    """Not at the top, so that only the process that runs these tests pays for it."""
    global jax, jnp
    import jax
    import jax.numpy as jnp


def reference(w, x):
    return (jnp.sin(w) * x**3).sum()


def assert_close(found, expected):
    assert jax.tree.structure(found) == jax.tree.structure(expected)
    for first, second in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(first, second, rtol=1e-5 if first.dtype == np.float32 else 1e-12, strict=True)


def scanned(g, w, x):
    return jax.lax.scan(lambda carry, row: (carry * jnp.cos(g(carry, row)), None), w, x)[0].sum()


BOTH = (0, 1)
COMPOSITIONS = {
    "grad": lambda g, w, x: jax.value_and_grad(g, BOTH)(w[0], x[0]),
    "jvp": lambda g, w, x: jax.jvp(g, (w[0], x[0]), (w[1], x[1])),
    "hessian": lambda g, w, x: jax.hessian(g, BOTH)(w[0], x[0]),
    "reverse over reverse": lambda g, w, x: jax.jacrev(jax.grad(g, BOTH), BOTH)(w[0], x[0]),
    "reverse over forward": lambda g, w, x: jax.jacrev(jax.jacfwd(g, BOTH), BOTH)(w[0], x[0]),
    "vmap of vmap": lambda g, w, x: jax.vmap(jax.vmap(g, (0, None)), (None, 1))(w, x.T),
    "vmap of grad": lambda g, w, x: jax.vmap(jax.grad(g, BOTH), (None, 0))(w[0], x),
    "grad of vmap": lambda g, w, x: jax.grad(lambda a, b: (jax.vmap(g, (None, 0))(a, b) ** 2).sum(), BOTH)(w[0], x),
    "grad of scan": lambda g, w, x: jax.grad(scanned, (1, 2))(jax.checkpoint(g), w[0], x),
    "an empty batch": lambda g, w, x: jax.vmap(g)(w[:0], x[:0]),
}


@pytest.mark.parametrize("name", COMPOSITIONS)
def test_transforms_compose(m, name):
    f, (w, x) = adnb.to_jax(m.loss), np.linspace(0.1, 1, 24).reshape(2, 4, 3)
    with jax.enable_x64():
        found, expected = jax.jit(lambda w, x: [COMPOSITIONS[name](g, w, x) for g in (f, reference)])(w, x)
        assert_close(found, expected)


@pytest.mark.parametrize("name", ["grad", "jvp", "grad of vmap", "an empty batch"])
def test_without_jit_and_in_32_bits(m, name):
    f, (w, x) = adnb.to_jax(m.loss), jnp.linspace(0.1, 1, 24).reshape(2, 4, 3)
    expected = jax.jit(COMPOSITIONS[name], static_argnums=0)(reference, w, x)
    assert_close(COMPOSITIONS[name](f, w, x), expected)
    assert_close(jax.jit(COMPOSITIONS[name], static_argnums=0)(f, w, x), expected)


def test_an_int_is_never_wrapped_around(m):
    with pytest.raises(OverflowError, match="jax_enable_x64"):
        adnb.to_jax(m.large)()
    with pytest.raises(OverflowError, match="`n` holds 4294967296"):
        adnb.to_jax(m.pairs)(jnp.ones(2), 2**32)


def test_shapes_follow_shapes_and_static_numbers(m):
    f, x = jax.jit(adnb.to_jax(m.pairs), static_argnames="n"), jnp.array([1.0, 2.0, 3.0, 4.0])
    assert [f(x, n=n)[0].tolist() for n in (1, 3)] == [[2], [2, 6, 12]] and f(x, n=3)[1] == 6
    assert jax.grad(lambda x: f(x, n=3)[0].sum())(x).tolist() == [2, 4, 6, 3]


def test_a_shape_that_depends_on_values_is_refused_only_under_jit(m):
    f, x = adnb.to_jax(m.positives), jnp.array([1.0, 2.0, -3.0])
    assert jax.grad(lambda x: f(x).sum())(x).tolist() == [1, 1, 0]
    with pytest.raises(ValueError, match="not known before the call.*result_like"):
        jax.jit(f)(x)
    with pytest.raises(ValueError, match="within one batch"):
        jax.vmap(f)(jnp.stack([x, -x]))


def test_result_like_gives_a_shape_that_every_call_must_keep(m):
    f = jax.jit(adnb.to_jax(m.positives, result_like=lambda x: x[:2]))
    assert f(jnp.array([1.0, 2.0, -3.0])).tolist() == [1, 2]
    with pytest.raises(Exception, match=r"has shape \(3,\), but was traced with \(2,\)"):
        f(jnp.ones(3)).block_until_ready()


def test_tracing_runs_nothing(m, capsys):
    assert jax.jit(adnb.to_jax(m.chatty))(jnp.array([200.0, 1.0])).tolist() == [400, 2]
    assert capsys.readouterr().out == "called\n"


def test_buffers_stay_as_they_are(m):
    u = jnp.array([1.0, 2.0])
    with jax.enable_x64():
        for array in (u, u.astype(jnp.float64)):
            for f in (adnb.to_jax(m.clobber), jax.jit(adnb.to_jax(m.clobber))):
                value, gradient = jax.value_and_grad(lambda u, f=f: f(u, u))(array)
                assert (value, value.dtype, gradient.tolist(), array.tolist()) == (14, array.dtype, [5, 16], [1, 2])


def test_out_parameters(m):
    f = adnb.to_jax(m.squares)
    out, total = jax.jit(jax.jacrev(lambda x: f(x, jnp.zeros_like(x), None)))(jnp.array([1.0, 2.0]))
    assert (out.tolist(), total.tolist()) == ([[2, 0], [0, 4]], [3, 12])


def test_out_structs(m):
    f = adnb.to_jax(m.spread)
    at, line, ends = jax.jit(jax.jacrev(lambda x: f((x, True), None, {"points": np.ones(2)}, None)))(2.0)
    assert (at, line, ends) == (m.Vec(4, 0), m.Polyline([3, 0]), m.Vec([0, 0], [0, 5]))


def test_a_batch_is_one_call_of_compiled_code(monkeypatch):
    calls, call = [], FlatFunction._call
    monkeypatch.setattr(FlatFunction, "_call", lambda flat, parts: calls.append(flat) or call(flat, parts))
    f, x = adnb.to_jax(lambda a, b: a * b), jnp.arange(3.0)
    assert jax.vmap(jax.vmap(f, (None, 0)), (0, None))(x, x + 1).tolist() == np.outer(x, x + 1).tolist()
    assert len(calls) == 1


def test_a_batch_with_a_constant_result_is_run_item_by_item():
    f = adnb.to_jax(lambda a: (a * a, 1))
    assert jax.vmap(f)(jnp.arange(3.0))[0].tolist() == [0, 1, 4]


def test_each_item_of_a_batch_writes_its_own_copy(m):
    mapped = jax.vmap(adnb.to_jax(m.clobber), (None, 0))
    assert mapped(jnp.array([1.0, 2.0]), jnp.ones((2, 2))).tolist() == [7, 7]


def test_structs_are_pytrees(m):
    f, body = adnb.to_jax(m.moved), m.Body(m.Vec(1.0, 3.0), jnp.array([0.5, 4.0]), 2)
    assert jax.jit(f)(body, 2.0) == m.Body(m.Vec(2.0, 24.0), [0.5, 4.0], 3)
    gradient = jax.jit(jax.grad(lambda body: f(body, 2.0).at.y, allow_int=True))(body)
    assert (gradient.at, gradient.spin.tolist()) == (m.Vec(0.0, 8.0), [0, 6])
    assert jax.jit(adnb.to_jax(m.turned))(jnp.array([[1.0, 2.0], [3.0, 4.0]])).y.tolist() == [2, 12]


def test_a_rule_for_reverse_mode_alone(m):
    f = adnb.to_jax(m.rounded)
    assert jax.grad(f)(1.25) == jax.jit(jax.grad(f))(1.25) == 1
    with pytest.raises(adnb.CompileError, match="rounded"):
        jax.jvp(f, (1.25,), (1.0,))


def test_an_error_at_run_time(m):
    f = adnb.to_jax(m.pick)
    with pytest.raises(TypeError, match="wrap the function with `adnb.to_jax`"):
        jax.jit(m.pick)(jnp.ones(2), 0)
    with pytest.raises(IndexError):
        f(jnp.ones(2), 5)
    with pytest.raises(Exception, match="IndexError"):
        jax.jit(f)(jnp.ones(2), 5).block_until_ready()


def test_tiny_numbers_are_not_flushed_to_zero():
    f = adnb.compile("def f(x: float) -> float:\n    return log(x * 1e-310)").f
    assert jax.jit(adnb.to_jax(f))(1.0) == pytest.approx(np.log(1e-310))


HELPER = "def helper(x: float) -> float:\n    return {} * x ** 3"


@pytest.fixture
def book():
    return Notebook(HELPER.format(1), "def f(x: float) -> float:\n    return helper(x)")


def looped(f):
    return lambda x: jax.lax.scan(lambda _, item: (None, f(item)), None, jnp.stack([x]))[1][0]


def pullback(f):
    recorded = jax.vjp(f, 2.0)[1]
    return lambda: recorded(jnp.ones(()))[0]


def ahead_of_time(f):
    lowered = jax.jit(f).lower(2.0)
    return lambda: lowered.compile()(2.0)


# Each records a call at 2, and returns what runs it later. The numbers are what that gives for x ** 3.
RECORDINGS = {
    "vjp": (pullback, 12),
    "vjp of jit": (lambda f: pullback(jax.jit(f)), 12),
    "vjp of checkpoint": (lambda f: pullback(jax.checkpoint(f)), 12),
    "vjp of scan": (lambda f: pullback(looped(f)), 12),
    "vjp of grad": (lambda f: pullback(jax.grad(f)), 12),
    "jit of a pullback": (lambda f: jax.jit(pullback(f)), 12),
    "linearize": (lambda f: partial(jax.linearize(f, 2.0)[1], 1.0), 12),
    "linear_transpose": (lambda f: partial(jax.linear_transpose(jax.linearize(f, 2.0)[1], 1.0), jnp.ones(())), 12),
    "lowered": (lambda f: ahead_of_time(jax.grad(f)), 12),
    "compiled": (lambda f: partial(jax.jit(f).lower(2.0).compile(), 2.0), 8),
}


@pytest.mark.parametrize("name", RECORDINGS)
def test_what_jax_has_recorded_never_runs_a_later_definition(book, name):
    (record, expected), f = RECORDINGS[name], adnb.to_jax(book.f)
    used, unused = record(f), record(f)
    book.run("def unrelated(x: float) -> float:\n    return x")
    book.run("# Only a comment is new.\n" + HELPER.format(1))
    assert np.asarray(used()) == expected
    book.run(HELPER.format(5))
    for stale in (used, unused):
        with pytest.raises(Exception, match="`f` has been redefined since the forward pass"):
            jax.block_until_ready(stale())
    assert np.asarray(record(f)()) == 5 * expected


def test_a_pullback_is_refused_after_a_new_rule_or_a_broken_helper(book):
    for cell in (
        "@custom_rev(helper)\ndef rule(x: In[float], dx: Out[float], dy: In[float]):\n    dx += dy",
        "def helper() -> float:\n    return 1.0",
    ):
        stale = pullback(adnb.to_jax(book.f))
        book.run(cell)
        with pytest.raises(RuntimeError, match="redefined"):
            stale()


def test_a_redefinition_just_before_the_derivative_runs_is_caught(book):
    class Redefining:
        """Stands in for another thread, at the last moment: when the derivative's handle is about to be called."""

        def __call__(self, *arguments):
            book.run(HELPER.format(5))
            return handle(*arguments)

    derivative = adnb.to_jax(book.f)._prepare().derivative("vjp", (True,))
    derivative.build([(), ()])
    handle, derivative._function = derivative.function, Redefining()
    with pytest.raises(RuntimeError, match="redefined"):
        derivative.run([np.array(2.0), np.array(1.0)])


def test_jitted_functions_are_traced_again_after_a_redefinition(book):
    f = adnb.to_jax(book.f)
    jitted = jax.jit(f)
    calls = [
        jitted,
        jax.jit(jax.grad(f)),
        jax.jit(jax.hessian(f)),
        jax.jit(lambda x: jax.jvp(f, (x,), (1.0,))[1]),
        jax.grad(jitted),
        jax.grad(jax.checkpoint(f)),
    ]
    for scale in (1, 5, 7):
        book.run(HELPER.format(scale))
        assert [call(2.0) for call in calls] == [8 * scale] + [12 * scale] * 5
    book.run("def f(x: float) -> Array[float]:\n    return array([x, -x])")
    assert jitted(2.0).tolist() == [2, -2]


@pytest.mark.parametrize("same_source", [True, False])
def test_a_function_argument_counts_as_part_of_the_definition(m, book, same_source):
    book.run("def twice(g: Callable[[float], float], x: float) -> float:\n    return g(g(x))")
    f = partial(adnb.to_jax(book.twice if same_source else m.twice), book.helper)
    jitted, stale = jax.jit(f), pullback(f)
    assert jitted(1.0) == 1
    book.run(HELPER.format(2))
    assert jitted(1.0) == 16
    with pytest.raises(RuntimeError, match="redefined"):
        stale()


def test_caches_are_kept_unless_jax_has_traced_what_is_redefined(book):
    traces = []
    other = jax.jit(lambda x: traces.append(x) or x)
    other(1.0)
    assert jax.grad(adnb.to_jax(book.f))(2.0) == 12
    book.run(HELPER.format(5))
    other(1.0)
    assert len(traces) == 1
