"""`to_torch`, and all that it shares with `to_jax`."""

import copy
import inspect
import pickle
import sys

import numpy as np
import pytest

import adnb
from tests.incremental.notebook import Notebook
from tests.sizes import size

# PyTorch's forward mode still loads TorchScript.
pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")


@pytest.fixture(scope="module", autouse=True)
def _import_torch():
    """Not at the top, so that only the process that runs these tests pays for it."""
    global torch
    import torch


def leaf(*values, dtype=None):
    return torch.tensor(values[0] if len(values) == 1 else values, dtype=dtype or torch.float64, requires_grad=True)


def reference(w, x):
    return (torch.sin(w) * x**3).sum()


def test_gradcheck_in_both_modes_and_to_second_order(m):
    f, inputs = adnb.to_torch(m.loss), (leaf(0.1, 0.2, 0.3), leaf(1.0, -2.0, 0.5))
    torch.testing.assert_close(f(*inputs), reference(*inputs))
    assert torch.autograd.gradcheck(f, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(f, inputs, check_fwd_over_rev=True)


def test_torch_func(m):
    f, (w, x) = adnb.to_torch(m.loss), torch.linspace(0, 1, 24, dtype=torch.float64).reshape(2, 4, 3)
    func = torch.func
    for transformed in (
        lambda g: func.hessian(g, (0, 1))(w[0], x[0]),
        lambda g: func.vmap(func.grad(g, (0, 1)), (None, 1))(w[0], x.T),
        lambda g: func.grad(lambda a, b: func.vmap(g, (None, 0))(a, b).square().sum(), (0, 1))(w[0], x),
        lambda g: func.vmap(func.vmap(g, (0, None)), (None, 0))(w, x),
        lambda g: func.jacfwd(func.jacfwd(g, (0, 1)), (0, 1))(w[0], x[0]),
    ):
        torch.testing.assert_close(transformed(f), transformed(reference))


def test_keywords_defaults_and_plain_values(m):
    f, w, x = adnb.to_torch(m.loss), leaf(0.1, 0.2), np.array([1.0, 2.0])
    assert (f.__name__, f.__doc__, inspect.signature(f)) == ("loss", "A docstring.", inspect.signature(m.loss))
    value = f(w, scale=2, x=x)
    assert value.item() == pytest.approx(m.loss([0.1, 0.2], x, 3, 2.0))
    x[:] = 0  # As a loader does that reuses its buffer.
    value.backward()
    assert w.grad.tolist() == pytest.approx(2 * np.cos([0.1, 0.2]) * [1, 8])


def test_a_list_of_tensors_keeps_its_gradients(m):
    a = leaf(0.5)
    adnb.to_torch(m.loss)([a, 0.0], [2, 1]).backward()
    assert a.grad.item() == pytest.approx(8 * np.cos(0.5))


@pytest.mark.parametrize("name", ["float32", "bfloat16"])
def test_results_have_the_dtype_that_was_given(m, name):
    w = leaf(0.5, 0.25, dtype=getattr(torch, name))
    value = adnb.to_torch(m.loss)(w, np.ones(2))
    value.backward()
    assert value.dtype == w.grad.dtype == w.dtype
    torch.testing.assert_close(w.grad, torch.cos(w))


def test_a_result_keeps_a_width_that_was_declared():
    f = adnb.to_torch(adnb.compile("def f(x: float32) -> float64:\n    return float64(x) + 1e-12").f)
    assert f(torch.tensor(1.0)).item() == 1 + 1e-12


def test_tuples_ints_and_shapes_that_depend_on_arguments(m):
    f, x = adnb.to_torch(m.pairs), leaf(1.0, 2.0, 3.0, 4.0)
    products, count = f(x, 2)
    assert products.tolist() == [2, 6] and count.item() == 4 and not count.requires_grad
    assert torch.autograd.gradcheck(lambda x: f(x, torch.tensor(3))[0], x, check_forward_ad=True)


def test_what_a_function_writes_is_a_copy(m):
    f, u = adnb.to_torch(m.clobber), leaf(1.0, 2.0)
    value = f(u, u)
    value.backward()
    assert (value.item(), u.tolist(), u.grad.tolist()) == (14, [1, 2], [5, 16])
    assert adnb.to_torch(adnb.grad(m.clobber))(u, u).tolist() == [2, 8]


def test_out_parameters_are_returned(m):
    f, x, start = adnb.to_torch(m.squares), leaf(1.0, 2.0), torch.ones(2, dtype=torch.float64)
    out, total = f(x, start, None)
    assert (out.tolist(), total.item(), start.tolist()) == ([2, 5], 9, [1, 1])
    assert torch.autograd.gradcheck(lambda x: f(x, start, 1.0), x, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(lambda x: f(x, start, 1.0), x)
    with pytest.raises(TypeError, match="no derivative by `out`, which is an `Out`"):
        f(x, 2 * x, None)[0].sum().backward()


def test_a_classic_derivative(m):
    x = leaf(2.0)
    slope = adnb.to_torch(adnb.rev_diff(m.cube))(x, None, 1.0)
    slope.backward()
    assert (slope.item(), x.grad.item()) == (12, 12)


def test_structs(m):
    f = adnb.to_torch(m.moved)

    def flat(y, spin, step):
        body = f({"at": m.Vec(1.0, y), "spin": spin, "count": 2}, step)
        assert isinstance(body, m.Body) and body.count.item() == 3
        return body.at.x, body.at.y, body.spin

    inputs = leaf(3.0), leaf(0.5, 4.0), leaf(2.0)
    assert [each.tolist() for each in flat(*inputs)] == [2, 24, [0.5, 4]]
    assert torch.autograd.gradcheck(flat, inputs, check_forward_ad=True)


def test_arrays_of_structs_in_every_form(m):
    f, table = adnb.to_torch(m.turned), leaf([1.0, 2.0], [3.0, 4.0])
    records = np.array([(1.0, 2.0), (3.0, 4.0)], m.Vec.dtype)
    for points in (table, m.Vec(*table.T), dict(zip("xy", table.T, strict=True)), [m.Vec(*row) for row in table]):
        assert torch.autograd.grad(f(points).y.sum(), table)[0].tolist() == [[2, 1], [4, 3]]
    assert f(records).x.tolist() == [-2, -4]
    gradient = torch.func.grad(lambda points: f(points).y.sum())(m.Vec(*table.T.detach()))
    assert gradient.x.tolist() == [2, 4]


def test_nothing_at_all(m):
    f = adnb.to_torch(m.turned)
    assert f([]).x.shape == (0,) and torch.func.vmap(f)(torch.ones(0, 5, 2)).x.shape == (0, 5)


def test_a_function_with_no_float_output(m):
    f, x = adnb.to_torch(m.count), torch.tensor([1.0, -1.0, 2.0])
    assert torch.func.jvp(lambda x: f(x) * x, (x,), (x,))[1].tolist() == [2, -2, 4]


def test_results_share_no_memory(m):
    x = torch.tensor([1.0, 2.0], dtype=torch.float64)
    backwards, first, second = adnb.to_torch(m.views)(x)
    backwards += 10
    first += 10
    assert [each.tolist() for each in (x, backwards, second)] == [[1, 2], [12, 11], [2, 4]]


def test_a_rule_for_one_mode_and_a_function_as_an_argument(m):
    x = leaf(1.25)
    (adnb.to_torch(m.rounded)(x) + adnb.to_torch(m.twice)(m.cube, x)).backward()
    assert x.grad.item() == pytest.approx(1 + 9 * 1.25**8)


def test_it_follows_a_redefinition_and_can_be_saved():
    book = Notebook("def f(x: Array[float]) -> float:\n    return x[0]")
    f, x = adnb.to_torch(book.f), leaf(3.0, 1.0)
    assert f(x) == 3
    book.run("def f(x: Array[float]) -> float:\n    x[0] *= 2\n    return x[0]")
    assert f(x) == copy.deepcopy(f)(x) == pickle.loads(pickle.dumps(f))(x) == 6 and x[0] == 3
    book.run("def f(x: float) -> float:\n    return -x")
    assert f(x[0]) == -3


def test_the_backward_pass_is_never_of_another_definition():
    book = Notebook("def g(x: float) -> float:\n    return 2 * x\ndef f(x: float) -> float:\n    return g(x)")
    x = leaf(1.0)
    first, second = adnb.to_torch(book.f)(x), adnb.to_torch(book.f)(x)
    book.run("def unrelated(x: float) -> float:\n    return x")
    first.backward()
    book.run("def g(x: float) -> float:\n    return 3 * x")
    with pytest.raises(RuntimeError, match="`f` has been redefined since the forward pass"):
        second.backward()
    assert x.grad == 2


@pytest.mark.skipif(not size(0, 1), reason="PyTorch's compiler is slow to import")
@pytest.mark.filterwarnings("error:Dynamo")
def test_torch_compile_goes_around_it(m):
    f, x = adnb.to_torch(m.cube), leaf(2.0)
    torch.compile(lambda x: 2 * f(x + 1), backend="aot_eager")(x).backward()
    assert x.grad.item() == 54


def test_mistakes(m):
    pick, x = adnb.to_torch(m.pick), leaf(1.0, 2.0)
    for kind, message, mistake in (
        (TypeError, "wrap the function with `adnb.to_torch`", lambda: m.pick(x, 0)),
        (IndexError, "5", lambda: pick(x, 5)),
        (TypeError, r"pick\(\): `i` wants int32, but got .*float", lambda: pick(x, x[0])),
        (ValueError, "does not fit", lambda: pick(x, torch.tensor(2**32))),
        (ValueError, "does not fit", lambda: pick(x, 2**32)),
        (ValueError, r"`x` wants Array\[float64\], but got .*\(1, 2\)", lambda: pick(x[None], 0)),
        (TypeError, "`x` wants .*complex", lambda: pick(x * 1j, 0)),
        (TypeError, "missing .* 'i'", lambda: pick(x)),
        (TypeError, "has no `y`", lambda: adnb.to_torch(m.turned)({"x": x})),
        (ValueError, "members of one length", lambda: adnb.to_torch(m.turned)({"x": x, "y": x[:1]})),
        (TypeError, "its size is not known", lambda: adnb.to_torch(m.squares)(x, None, None)),
        (TypeError, "mark that parameter `Out", lambda: adnb.to_torch(m.silent)),
        (TypeError, "`points` may have another length", lambda: adnb.to_torch(m.uneven)),
        (TypeError, "needs a function", lambda: adnb.to_torch(2.0)),
    ):
        with pytest.raises(kind, match=message):
            mistake()


@pytest.mark.parametrize("package", ["torch", "jax"])
def test_a_missing_library_is_named(m, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=f"adnb.to_{package} needs {package}.*pip install {package}"):
        getattr(adnb, f"to_{package}")(m.cube)
