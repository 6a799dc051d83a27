"""`adnb.find_nan`: says where the NaN or the infinity in a result was made."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from adnb.api.tool_calls import ToolCall, tool_lock
from adnb.language.pickling import public
from adnb.language.source import Site
from adnb.language.target import SPECIAL
from adnb.library import is_library
from adnb.runtime.nans import Event, Scope, Tracer, first_of_each_kind, is_tagged, untagged
from adnb.runtime.sparse_matrices import is_scipy_sparse
from adnb.runtime.tracebacks import traceback_at

_LONGEST_QUOTE = 70
_FORMULAS = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "chain": "{0} * {1}",
    "div": "{0} / {1}",
    "floordiv": "{0} // {1}",
    "mod": "{0} % {1}",
    "pow": "pow({0}, {1})",
    "square": "{0} * {0}",
    "root": "sqrt({0})",
    "inverse_power": "pow({1}, -{2})",
    "cast": "float32({0})",
}
_ROUTINES = {
    "multiply": "a matrix product",
    "solve": "a linear solve",
    "factor": "an LU factorisation",
    "adnb": "a routine of SciPy's",
}


@public
def find_nan(f: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    """Calls `f`, a function or any derivative, and returns its result if that is finite.

    Otherwise it raises `FloatingPointError` at the line that made the NaN or the infinity in the result. One that was
    discarded on the way does not count. `f` is called a few times, prints nothing, and leaves the arguments unchanged.
    """
    with tool_lock:
        call = ToolCall("find_nan", f, args, keywords)
        tracer = Tracer(call)
        try:
            result = tracer.run()
        except (ArithmeticError, ValueError, RuntimeError, AssertionError) as error:
            if last := tracer.last_before(type(error)):
                error.add_note(f"The last NaN or infinity before this error: {_error(call, last)}")
            raise
        if (found := _worst(call, result)) is None:
            return f(*args, **keywords) if call.is_stand_in else result
        if not is_tagged(found.value):
            raise FloatingPointError(f"{found.place} is {found.value}, which {_from_outside(call, found.value)}")
        event = tracer.origin(found.value, lambda shift: (_worst(call, tracer.run(shift)) or found).value)
        # What makes a NaN of an infinity is often only the second mistake.
        tagged = [k for k, operand in enumerate(event.operands) if is_tagged(operand)]
        cause = _error(call, tracer.origin_of_operand(event, tagged[0])) if tagged else None
    notes = [f"it reaches {'the result' if call.is_stand_in else found.place}"]
    notes += [f"before that, {str(cause).splitlines()[0]}"] if cause else []
    raise _error(call, event, *notes) from cause


class _Cell(NamedTuple):
    place: str
    value: float


def _worst(call: ToolCall, result: Any) -> _Cell | None:
    """The first NaN among the outputs, or else the first infinity. What the function has written is an output too."""
    cells = list(_not_finite(result, "result"))
    for name, value in call.arguments(written=True).items():
        cells += _not_finite(value, name, only_tagged=True)
    worst = min(cells, key=lambda cell: not math.isnan(untagged(cell.value)), default=None)
    return worst and worst._replace(place="the result" if worst.place == "result" else f"`{worst.place}`")


def _not_finite(value: Any, place: str, only_tagged: bool = False, seen: tuple[int, ...] = ()) -> Iterator[_Cell]:
    """In each array, only the first of each kind."""
    parts: Any = ()
    if id(value) in seen:
        return
    if isinstance(value, float | complex | np.generic | np.ndarray):
        array = np.asarray(value)
        if array.dtype.names:
            parts = ((f"[{name!r}]", array[name]) for name in array.dtype.names)
        elif array.dtype.kind == "O":
            parts = ((_subscript(at), item) for at, item in np.ndenumerate(array))
        elif array.dtype.kind == "c":
            parts = (".real", array.real), (".imag", array.imag)
        elif array.dtype.kind == "f":
            for at in first_of_each_kind(array, only_tagged):
                yield _Cell(place + _subscript(at), float(array[at]))
    elif isinstance(value, dict):
        parts = ((f"[{key!r}]", item) for key, item in value.items())
    elif isinstance(value, tuple | list):
        parts = ((f"[{k}]", item) for k, item in enumerate(value))
    elif is_scipy_sparse(value):
        parts = [(".data", value.data)]
    elif not isinstance(value, type):
        names = getattr(value, "__match_args__", None) or getattr(value, "__dict__", ())
        parts = ((f".{name}", getattr(value, name, None)) for name in names)
    for step, part in parts:
        yield from _not_finite(part, place + step, only_tagged, (*seen, id(value)))


def _subscript(indices: Any) -> str:
    return f"[{', '.join(str(int(index)) for index in indices)}]" if len(indices) else ""


def _given(call: ToolCall, like: float, name: str = "") -> _Cell | None:
    """A cell of the arguments that holds such a number, for choice in the argument `name`."""
    arguments = sorted(call.arguments(written=False).items(), key=lambda item: item[0] != name)
    cells = (cell for own, value in arguments for cell in _not_finite(value, own))
    return next((cell for cell in cells if str(cell.value) == str(like)), None)


def _from_outside(call: ToolCall, like: float, name: str = "") -> str:
    first = _given(call, like, name)
    return f"was there before the call: `{first.place}` is {first.value}" if first else "came from a global or a table"


def _error(call: ToolCall, event: Event, *notes: str) -> FloatingPointError:
    # A call from the library has the user's call before it, and a transform's own call is no line of the user's.
    calls = [scope.site for scope in event.scopes if scope.is_call and scope.site and scope.site.node]
    sites = [frame for site in [*calls, event.site] if site for frame in site.frames]
    frames = [site for site in sites if not is_library(site.definition)] or sites or [call.root]
    _, line, function = call.locate(frames[-1])
    lines = [_what_happened(call, event, frames[-1], f"at line {line} of `{function}`")]
    if indices := list(_indices(call, event.scopes)):
        lines.append(f"in the loops: {', '.join(indices)}")
    error = FloatingPointError("\n  ".join([*lines, *notes]))
    return error.with_traceback(traceback_at(frames, call.locate))


def _what_happened(call: ToolCall, event: Event, site: Site, where: str) -> str:
    node = call.node(site)
    if event.step == "constant":
        # The library gives a constant for arguments outside a function's domain, and so often for a NaN.
        how = "is the answer of" if isinstance(node, ast.Call) else "is a constant that is used in"
        first = _given(call, event.result) if isinstance(node, ast.Call) else None
        return f"{event.result} {how} {_quoted(node)} {where}" + (
            f"; `{first.place}` is {first.value} too" if first else ""
        )
    if event.step == "read":
        source = f" from `{event.name}{_subscript(event.operands)}`" if event.name.isidentifier() else ""
        return f"{event.result} was read{source} {where}, and {_from_outside(call, event.result, event.name)}"
    made = f"{where}, in the {'derivative' if event.is_derivative else 'value'} of {_quoted(node)}"
    operands = [str(np.float32(x) if event.is_narrow else x) for x in map(untagged, event.operands)]
    if event.step == "operation":
        general = f"{event.name.removeprefix(SPECIAL).partition('/')[0]}({', '.join(operands)})"
        formula = _FORMULAS[event.name].format(*operands) if event.name in _FORMULAS else general
        return f"{event.result} was made {made}, by {formula}"
    routine = _ROUTINES.get(re.split("[_.]", event.name)[0], f"`{event.name}`")
    given = [x for x in event.operands if not math.isfinite(x)]
    if given and not any(map(is_tagged, given)):
        return (
            f"{event.result} came out of {routine} {made}; the {given[0]} that went in {_from_outside(call, given[0])}"
        )
    return f"{event.result} was made {made}, by {routine} of {untagged(given[0]) if given else 'finite numbers'}"


def _quoted(node: ast.AST) -> str:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return f"`{node.name}`"
    text = ast.unparse(node).partition("\n")[0].removesuffix(":")
    return f"`{text}`" if len(text) <= _LONGEST_QUOTE else f"`{text[: _LONGEST_QUOTE - 3]}...`"


def _indices(call: ToolCall, scopes: list[Scope]) -> Iterator[str]:
    """One statement may be a nest of loops: for each axis of an array, or for the checkpoints of a written loop."""
    for site, group in groupby(scopes, lambda scope: None if scope.is_call else scope.site):
        if site is None or is_library(site.definition):
            continue
        nest, node = list(group), call.node(site)
        if isinstance(node, ast.For | ast.While):
            yield _variable(node, nest[-1]) or f"iteration {nest[-1].iteration} of {_quoted(node)}"
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield f"item {_subscript([scope.iteration for scope in nest])} of the transform"
        else:
            yield f"{_subscript([scope.iteration for scope in nest])} of {_quoted(node)}"


def _variable(loop: ast.For | ast.While, scope: Scope) -> str:
    """As in "i = 3", for a loop over a `range` or an `enumerate`."""
    match loop:
        case ast.For(ast.Name(name), ast.Call(ast.Name("range" | "prange"), bounds)):
            steps = (bounds[:1] + bounds[2:]) * (len(bounds) > 1)
        case ast.For(ast.Tuple([ast.Name(name), _]), ast.Call(ast.Name("enumerate"), [_, *steps], [])):
            pass
        case _:
            return ""
    try:
        numbers = [int(ast.literal_eval(each)) for each in steps]
    except ValueError:
        return f"{name} = {scope.variables[name]}" if name in scope.variables else ""
    start, step = numbers + [0, 1][len(numbers) :]
    return f"{name} = {start + step * scope.iteration}"
