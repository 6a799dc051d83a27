"""Random views and whole-array expressions of a wanted shape, which is a tuple of extents."""

from .expressions import BOUNDED, constant, index, leaf
from .scope import NEVER_EMPTY

ELEMENTWISE = ["({} + {})", "({} - {})", "{} * sin({})", "tanh({}) * {}", "{} / (2.0 + cos({}))"] * 2
ELEMENTWISE += ["minimum({}, {} + 0.137)", "maximum({}, {} - 0.211)", "(1.5 + sin({})) ** cos({})"]
UNARY = [*BOUNDED, "(-{})", "abs({})", "sin({}) ** 2", "exp(-({}) ** 2)", "clip({}, -0.413, 0.587)"]


def doubled(extent):
    return f"(2 * {extent})"


def _is_indexable(scope, extent):
    return extent in NEVER_EMPTY or scope.indices_of(extent)


def _slice(scope, have, want):
    """What takes an axis of one extent to the other, if anything does."""
    if have == want:
        return scope.pick([":", ":", ":", "::-1"])
    if have == doubled(want):
        return scope.pick(["::2", "1::2", "::-2", f":{want}", f"{want}:", f"1:{want} + 1"])
    if want == "2" and have in NEVER_EMPTY:
        return scope.pick([":2", "-2:", "1::-1"])
    return None


def _views_of(scope, array, shape):
    name, extents = array.name, array.extents
    if len(shape) == 2 and extents == (doubled(shape[0]),) and shape[1] == "2":
        yield scope.pick([f"{name}.reshape({shape[0]}, 2)", f"{name}.reshape((2, {shape[0]})).T"])
    for wanted, suffix in [(shape, ""), (shape[::-1], ".T")][: len(shape)]:
        for dropped in [None] if len(extents) == len(shape) else range(len(extents)):
            kept = [extent for axis, extent in enumerate(extents) if axis != dropped]
            if len(kept) != len(shape) or (dropped is not None and not _is_indexable(scope, extents[dropped])):
                continue
            parts = [_slice(scope, have, want) for have, want in zip(kept, wanted, strict=True)]
            if all(parts):
                if dropped is not None:
                    parts.insert(dropped, index(scope, extents[dropped]))
                subscript = ", ".join(parts).removesuffix(", :")
                yield (name if subscript == ":" else f"{name}[{subscript}]") + suffix


def view(scope, shape, arrays=None):
    """Shares the storage of one of `arrays`. There may be none that fits."""
    arrays = [array for array in (scope.arrays if arrays is None else arrays) if array.form == "{}"]
    # Recent arrays are favoured, so that a result is often written over its own operand.
    for some in [arrays[-2:]] * scope.chance(0.5) + [arrays]:
        if found := [text for array in some for text in _views_of(scope, array, shape)]:
            return scope.pick(found)
    return None


def operand(scope, shape):
    if found := view(scope, shape):
        return found
    if len(shape) == 1:
        return f"({leaf(scope)} * ones({shape[0]}))"
    return f"sin(outer({operand(scope, shape[:1])}, {operand(scope, shape[1:])}) + {constant(scope)})"


def small_extent(scope):
    return scope.pick(["d", "d", "d", "2"])


def _other_extent(scope, shape):
    """The long one only where the interpreter can afford it."""
    return "n" if "n" not in shape and scope.affords(200) and scope.chance(0.5) else small_extent(scope)


def _stretched(scope, shape, depth):
    """Something that broadcasts to the shape."""
    options = [leaf(scope), whole(scope, shape[-1:], depth)]
    if len(shape) == 2:
        column = operand(scope, shape[:1])
        options += [f"{column}.reshape({shape[0]}, 1)", f"{column}[:, None]"]
    if shape[-1] in NEVER_EMPTY:
        # Only the run can tell whether this has one element or all.
        options.append(f"{operand(scope, shape[-1:])}[:1 if steps % 2 == 0 else {shape[-1]}]")
    return scope.pick(options)


def _elementwise(scope, shape, depth):
    operands = [whole(scope, shape, depth), (whole if scope.chance(0.5) else _stretched)(scope, shape, depth)]
    scope.random.shuffle(operands)
    if scope.chance(0.12):
        return f"where({operand(scope, shape)} > {constant(scope)}, {operands[0]}, {operands[1]})"
    return f"({scope.pick(ELEMENTWISE).format(*operands)})"


def _reduction(scope, shape, depth):
    extents = [_other_extent(scope, shape)] if shape or scope.chance(0.6) else [_other_extent(scope, ()), "d"]
    names = ["sum", "sum", "norm"] + ["mean", "min", "max"] * (extents[0] in NEVER_EMPTY)
    name, axis = scope.pick(names), scope.pick([0, 1, -1])
    source = whole(scope, (*extents, *shape) if axis == 0 else (*shape, *extents), depth)
    keyword = [f"axis={axis}"] * len(shape)
    if name != "norm" and scope.chance(0.3):
        return f"(0.3 * ({source}).{name}({', '.join(keyword)}))"
    return f"(0.3 * {name}({', '.join([source, *keyword])}){' ** 2' * (name == 'norm' and scope.chance(0.3))})"


def _product(scope, shape, depth):
    inner, cut = _other_extent(scope, shape), scope.pick([0, 1]) if len(shape) == 1 else len(shape) // 2
    left = whole(scope, (*shape[:cut], inner), depth)
    is_square = shape[:cut] == shape[cut:] and scope.chance(0.4)
    right = f"({left}){'.T' * cut}" if is_square else whole(scope, (inner, *shape[cut:]), depth)
    form = scope.pick(["(({}) @ ({}))", "(({}) @ ({}))", "dot({}, {})"])
    return scope.pick(["{}", "(0.3 * {})"] if inner != "n" else ["(0.1 * {})"]).format(form.format(left, right))


def _regular(scope, extent, depth):
    """Its diagonal outweighs the rest, so that it is positive definite whichever triangle is read."""
    return f"(0.4 * sin({whole(scope, (extent, extent), depth)}) + 2.5 * eye({extent}))"


def _factor(scope, extent, depth):
    if scope.chance(0.5):
        return f"cholesky({_regular(scope, extent, depth)})"
    root = operand(scope, (extent, _other_extent(scope, ())))
    return f"cholesky({root} @ {root}.T + eye({extent}))"


def _solution(scope, shape, depth):
    if shape[0] == "n":
        return len(shape) == 2 and shape[1] != "n" and f"{_solution(scope, shape[::-1], depth)}.T"
    right = whole(scope, shape, depth)
    if scope.chance(0.3):
        suffix, lower = scope.pick([("", ", lower=True"), (".T", "")])
        return f"solve_triangular({_factor(scope, shape[0], depth)}{suffix}, {right}{lower})"
    matrix = _regular(scope, shape[0], depth)
    if scope.chance(0.3):
        return f"solve_triangular({matrix}, {right}, lower={scope.chance(0.5)})"
    # Reversed rows need swapping back.
    return f"solve({matrix}{scope.pick(['', '[::-1]', '.T'])}, {right})"


def _of_square(scope, shape, depth):
    if len(shape) == 2 and shape[0] == shape[1]:
        return _factor(scope, shape[0], depth) if scope.chance(0.6) else f"diag({whole(scope, shape[:1], depth)})"
    if len(shape) == 2:
        return f"outer({whole(scope, shape[:1], depth)}, {whole(scope, shape[1:], depth)})"
    return shape[0] != "n" and f"diag({whole(scope, shape * 2, depth)})"


def whole(scope, shape, depth=2):
    """An array of one or two axes, of which at most one is long."""
    if depth <= 0:
        return operand(scope, shape)
    inner = depth - 1
    return scope.weighted(
        [
            (2, lambda s: operand(s, shape)),
            (5, lambda s: _elementwise(s, shape, inner)),
            (2, lambda s: s.pick(UNARY).format(whole(s, shape, inner))),
            (2 * (len(shape) == 1), lambda s: _reduction(s, shape, inner)),
            (4, lambda s: _product(s, shape, inner)),
            (2, lambda s: _solution(s, shape, inner)),
            (1.5, lambda s: _of_square(s, shape, inner)),
        ]
    )


def summary(scope, depth=1):
    """A float."""
    extent = small_extent(scope)
    return scope.weighted(
        [
            (5, lambda s: _reduction(s, (), depth)),
            (2, lambda s: _product(s, (), depth)),
            (1, lambda s: f"trace({whole(s, (extent, extent), depth)})"),
            (1, lambda s: f"logdet({_regular(s, extent, depth)})"),
            (1, lambda s: f"sum(log(diag({_factor(s, extent, depth)})))"),
            (1, lambda s: (name := s.helper("reader")) and f"{name}({whole(s, (extent,), depth)}, {leaf(s)})"),
        ]
    )
