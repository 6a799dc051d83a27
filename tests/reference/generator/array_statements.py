"""Statements on views and whole arrays: alone, in steps of time, and in loops over the data."""

from .arrays import doubled, operand, small_extent, summary, view, whole
from .expressions import condition, leaf
from .scope import Shaped, indented

SOURCES = {
    "blend": """def blend(into: Array[float], other: Array[float], c: float):
    into[:] = 0.5 * into[::-1] + sin(other * c)
    into += 0.1 * other""",
    "turn": """def turn(a: Array[Array[float]], v: Array[float]) -> Array[float]:
    result = tanh(a @ v)
    a[:, 0] = result
    return result""",
}


def _shape(scope):
    first, second = small_extent(scope), small_extent(scope)
    long = [("n",), ("n", first), (first, "n")] * scope.affords(200)
    return scope.pick([(first,), (first, second), ("d", "d"), *long])


def _target(scope):
    """A view that may be written, and its shape."""
    shapes = [_shape(scope) for _ in range(5)]
    return next(((found, shape) for shape in shapes if (found := view(scope, shape, scope.mutable_arrays))), (None, ()))


def _new_array(scope):
    shape, name = _shape(scope), scope.fresh("a")
    if scope.chance(0.3):
        # Twice as long, to leave room for strides.
        axis = scope.random.randrange(len(shape))
        extents = tuple(doubled(extent) if k == axis else extent for k, extent in enumerate(shape))
        halves = [f"{name}[{':, ' * axis}{start}::2] = {whole(scope, shape, 1)}" for start in (0, 1)]
        lines = [f"{name} = zeros({', '.join(extents)})", *halves]
    else:
        form = scope.pick(["tanh({})", "0.5 * {}", "({}).copy()"])
        extents, lines = shape, [f"{name} = {form.format(whole(scope, shape))}"]
    scope.add_array(Shaped(name, extents))
    return lines


def _named_view(scope):
    target, shape = _target(scope)
    if not target:
        return None
    scope.add_array(named := Shaped(scope.fresh("v"), shape))
    return [f"{named.name} = {target}"]


def _overwrite(scope):
    target, shape = _target(scope)
    if not target:
        return None
    other, value = operand(scope, shape), whole(scope, shape, scope.pick([1, 2]))
    whole_target = target if target.endswith("]") else f"{target}[:]"
    options = [f"{whole_target} = sin({value})", f"{whole_target} = {value}", f"{whole_target} = {other}"]
    options += [f"{whole_target} {scope.pick(['+=', '-='])} {value}", f"{whole_target} *= cos({other})"]
    options += [
        f"{target}[1:] = {target}[:-1]",
        f"{target}[:-1] += 0.5 * {target}[1:]",
        f"{target}[::2] = {leaf(scope)}",
    ]
    if len(shape) == 2 and shape[1] != "n":
        options += [f"{whole_target} = {target} @ {operand(scope, (shape[1],) * 2)}"] * 2
    if target.isidentifier():
        options.append(f"{target} -= 0.3 * {value}")
    if len(shape) == 1:
        options += [f"blend({target}, {other}, {leaf(scope)})"] * 2
    else:
        options += [f"{target}[:, :1] += turn({target}, {operand(scope, shape[1:])})[:, None]"] * (shape[1] != "n")
    line = scope.pick(options)
    return [f"if {condition(scope)}:", f"    {line}"] if scope.chance(0.12) else [line]


def _new_float(scope):
    line = f"{(name := scope.fresh('t'))} = {summary(scope)}"
    scope.add_float(name)
    return [line]


def array_block(scope, count=None):
    pieces = [(3, _new_array), (1, _named_view), (4, _overwrite), (2, _new_float)]
    return [line for _ in range(count or scope.random.randint(2, 4)) for line in scope.weighted(pieces)]


def _summed_loop(scope, inner, header, body):
    total = scope.fresh("s")
    body.append(f"{total} += 0.1 * {summary(inner)}")
    scope.add_float(total)
    return [f"{total} = 0.0", header, *indented(body)]


def array_steps(scope):
    """The state is bound to a new array in each step, or else overwritten."""
    shape, state, step = _shape(scope), scope.fresh("a"), scope.fresh("step")
    first = f"{state} = sin({whole(scope, shape, 1)})"
    scope.add_array(Shaped(state, shape))
    inner = scope.inner(3)
    inner.ints.append(step)
    body = array_block(inner, scope.pick([1, 2]))
    update = scope.pick(["{0} = 0.5 * {0} + tanh({1})", "{0} = sin({1})", "{0}[:] = tanh({1})", "{0} += 0.2 * {1}"])
    body.append(update.format(state, whole(inner, shape)))
    return [first, *_summed_loop(scope, inner, f"for {step} in range({scope.pick(['steps', '2 * steps'])}):", body)]


def array_data_loop(scope):
    """Each iteration has arrays of its own, and writes one row of the result."""
    name, inner, rows = scope.fresh("i"), scope.inner(50), Shaped(scope.fresh("a"), ("n", "d"))
    inner.mutable_arrays = []
    inner.ints.append(name)
    inner.indices.append(("n", name))
    row = Shaped(scope.fresh("v"), ("d",))
    inner.arrays.append(row)
    body = [f"{row.name} = m[{name}]", *array_block(inner, scope.pick([1, 2]))]
    body += [f"{rows.name}[{name}] = {whole(inner, ('d',), 1)}"] * scope.chance(0.6)
    scope.add_array(rows)
    return [f"{rows.name} = zeros(n, d)", *_summed_loop(scope, inner, f"for {name} in range(n):", body)]
