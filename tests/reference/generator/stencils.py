"""Stencils and convolutions in plain loops, whose adjoints are scatters that the compiler may turn into gathers."""

from dataclasses import dataclass

from .arrays import operand
from .expressions import constant
from .scope import Shaped, indented


@dataclass(frozen=True)
class _Axis:
    position: str
    span: str
    """The arguments of `range`."""
    reading: str
    """The index that is read, with a gap for the tap."""


def _axis(scope, extent, taps):
    position, stride = scope.fresh("i"), scope.pick([1, 1, 1, 2, 3])
    start = position if stride == 1 else f"{stride} * {position}"
    tap = scope.pick(["{0}", "{0}", "{0}", f"({taps} - 1 - {{0}})"])
    centred = f"{start} + {tap} - {scope.pick([1, 1, 2])}"
    everywhere = f"({extent} + {stride - 1}) // {stride}" if stride > 1 else extent
    clamps = [f"min(max({centred}, 0), {extent} - 1)", f"max(0, min({extent} - 1, {centred}))"]
    options = [
        (f"({extent} - {taps}) // {stride} + 1", f"{start} + {tap}"),
        (f"0, {extent} - {taps} + 1, {stride}", f"{position} + {tap}"),
        (f"{taps} - 1, {extent}", f"{position} - {tap}"),
        (f"{extent} - 2 * ({taps} - 1)", f"{position} + 2 * {tap}"),
        *[(everywhere, clamp) for clamp in clamps],
        *[(everywhere, f"({centred}) % {extent}")] * 2,
    ]
    return _Axis(position, *scope.pick(options))


def _nest(loops, body):
    for name, span in reversed(loops):
        body = [f"for {name} in range({span}):", *indented(body)]
    return body


def _convolution(scope, source, target, axes, taps):
    weights, total, names = scope.fresh("v"), scope.fresh("t"), [scope.fresh("j") for _ in axes]
    reading = ", ".join(axis.reading.format(name) for axis, name in zip(axes, names, strict=True))
    term, loops = f"0.3 * {weights}[{', '.join(names)}] * {source}[{reading}]", list(zip(names, taps, strict=True))
    if scope.chance(0.4):
        body = _nest(loops, [f"{target} += {term}"])
    else:
        result = scope.pick([total, total, f"tanh({total})"])
        body = [f"{total} = 0.0", *_nest(loops, [f"{total} += {term}"]), f"{target} = {result}"]
    return [f"{weights} = {operand(scope, taps)}.copy()"], body


def _written_out(scope, source, target, axes):
    cells = [f"{source}[{', '.join(axis.reading.format(scope.pick([0, 1])) for axis in axes)}]" for _ in range(3)]
    return [f"{target} = {constant(scope)} * {cells[0]} + {scope.pick(['sin({}) * {}', '{} - {}']).format(*cells[1:])}"]


def stencil(scope):
    shape = scope.pick([("n",), ("n",), ("n", "d"), ("d", "n")])
    source, result = scope.fresh("v"), Shaped(scope.fresh("a"), shape)
    is_convolution, is_repeated = scope.chance(0.6), scope.chance(0.3)
    taps = tuple(scope.pick(["2", "d"]) if is_convolution and extent == "n" else "2" for extent in shape)
    axes = [_axis(scope, extent, count) for extent, count in zip(shape, taps, strict=True)]
    target = f"{result.name}[{', '.join(axis.position for axis in axes)}]"
    lines = [
        f"{source} = {operand(scope, shape)}{'.copy()' * is_repeated}",
        f"{result.name} = zeros({', '.join(shape)})",
    ]
    before, body = (
        _convolution(scope, source, target, axes, taps)
        if is_convolution
        else ([], _written_out(scope, source, target, axes))
    )
    loops = _nest([(axis.position, axis.span) for axis in axes], body)
    if is_repeated:
        feedback = [f"{source}, {result.name} = {result.name}, {source}", f"{source}[:] = sin({result.name})"]
        loops = _nest([(scope.fresh("step"), "steps")], [*loops, scope.pick(feedback)])
    scope.add_array(result)
    return lines + before + loops
