"""Loop nests whose inner ranges, indices or branches depend on where the outer loop is: filters, bands and layers.

The pieces are used as those of `nests` are. `steps` is 0 to 3 and `d` 2 to 5, which makes sizes that are not constants.
"""

from .nests import _bent, _for, _if, _slip, _table, _total, _type
from .scope import Shaped


def _reach(scope):
    """It may be negative, or wider than the data."""
    name = scope.fresh("q")
    return name, [f"{name} = {scope.pick(['1', '2', 'steps', 'steps', 'd - 1', 'steps - 1', 'd + 2'])}"]


def _deliver(scope, extents, at, value):
    """What comes before a nest, and the lines that keep a value: in an array, in a sum, or beyond a cutoff only."""
    if scope.chance(0.5):
        result = Shaped(scope.fresh("a"), extents)
        scope.add_array(result)
        return [f"{result.name} = zeros({', '.join(extents)})"], [
            f"{result.name}[{at}] {scope.pick(['=', '+='])} {value}"
        ]
    total = _total(scope)
    work = [f"{total} += 0.05 * {_bent(scope, value)}"]
    return [f"{total} = 0.0"], _if(f"{value} > 0.013", work) if scope.chance(0.4) else work


def _window(scope, i, extent, reach):
    """The range of a window about `i`, the index that it reads, and its place in the filter."""
    j = scope.fresh("j")
    low, high = f"max({i} - {reach}, 0)", f"min({i} + {reach} + 1, {extent})"
    options = [
        *[(f"{low}, {high}", j, f"{j} - {i} + {reach}")] * 2,
        (f"max(0, {i} - {reach}), {i} + 1", j, f"{i} - {j}"),
        (f"{i}, min({extent}, {i} + {reach})", j, f"{j} - {i}"),
        (f"min({i} + 1, {reach})", f"{i} - {j}", j),
        (f"min({reach}, {extent} - {i})", f"{i} + {j}", j),
        (f"max(-{reach}, -{i}), min({reach} + 1, {extent} - {i})", f"{i} + {j}", f"{j} + {reach}"),
        (f"{high} - 1, {low} - 1, -1", j, f"{i} + {reach} - {j}"),
        (f"{low}, {high}, 2", j, f"{j} - {i} + {reach}"),
        (f"{i} - {reach}, {i} + {reach} + 1", f"min(max({j}, 0), {extent} - 1)", f"{j} - {i} + {reach}"),
        (f"{i} - {reach}, {i} + {reach} + 1", f"{j} % {extent}", f"{j} - {i} + {reach}"),
    ]
    return j, *scope.pick(options)


def _taps(scope, reach):
    name, j = scope.fresh("h"), scope.fresh("j")
    count = f"2 * max({reach}, 0) + 1"
    return name, [f"{name} = zeros({count})", *_for(j, count, [f"{name}[{j}] = w[{j} % d] * 0.5 + 0.03 * {j}"])]


def _term(scope, weight, cell):
    return scope.pick([f"{weight} * {cell}"] * 3 + [f"0.3 * {cell} * {cell}", _bent(scope, f"{weight} - {cell}")])


def moving_window(scope):
    i, sum, (reach, lines) = scope.fresh("i"), scope.fresh("t"), _reach(scope)
    taps, filling = _taps(scope, reach)
    j, span, at, tap = _window(scope, i, "n", reach)
    cell = scope.pick(["x[{}]"] * 3 + ["m[{}, 1]"]).format(_slip(scope, at))
    term = _term(scope, f"{taps}[{tap}]", cell)
    if scope.chance(0.2):  # The function itself scatters.
        spread = Shaped(scope.fresh("a"), ("n",))
        scope.add_array(spread)
        body = _for(j, span, [f"{spread.name}[{at}] += {taps}[{tap}] * {_bent(scope, f'x[{i}]')}"])
        return [*lines, *filling, f"{spread.name} = zeros(n)", *_for(i, "n", body)]
    update = scope.pick([f"{sum} += {term}"] * 5 + [f"{sum} = max({sum}, {term})"])
    before, keep = _deliver(scope, ("n",), i, sum)
    outer = scope.pick(["n"] * 4 + ["n - 1, -1, -1", "1, n", "0, n, 2"])
    return [*lines, *filling, *before, *_for(i, outer, [f"{sum} = 0.017", *_for(j, span, [update]), *keep])]


def _image(scope):
    extents = scope.fresh("q"), scope.fresh("q")
    image, filling = _table(scope, *extents, _type(scope))
    sizes = scope.pick([("min(n, 7)", "min(n, 19)"), ("min(n, 18)", "d + 4")])
    return image, extents, [f"{extent} = {size}" for extent, size in zip(extents, sizes, strict=True)] + filling


def blur(scope):
    image, extents, lines = _image(scope)
    names, sum, reach = [scope.fresh("i") for _ in extents], scope.fresh("t"), scope.fresh("q")
    lines.append(f"{reach} = {scope.pick(['1', 'steps % 3', 'steps - 1'])}")
    taps, filling = _taps(scope, reach)
    loops, spans, at, places = zip(
        *(_window(scope, *axis, reach) for axis in zip(names, extents, strict=True)), strict=True
    )
    term = _term(scope, f"{taps}[{places[0]}] * {taps}[{places[1]}]", f"float({image}[{at[0]}, {_slip(scope, at[1])}])")
    before, keep = _deliver(scope, extents, ", ".join(names), sum)
    body = [f"{sum} = 0.0", *_for(loops[0], spans[0], _for(loops[1], spans[1], [f"{sum} += {term}"])), *keep]
    return [*lines, *filling, *before, *_for(names[0], extents[0], _for(names[1], extents[1], body))]


def boundary(scope):
    """A filter whose reads past an end are reflected, wrapped, replaced or left out."""
    i, j, at, sum, (reach, lines) = (*(scope.fresh(stem) for stem in "ijet"), _reach(scope))
    taps, filling = _taps(scope, reach)
    add = [f"{sum} += {_term(scope, f'{taps}[{j}]', f'x[{_slip(scope, at)}]')}"]
    ways = [
        [*_if(f"{at} < 0", [f"{at} = -{at}"]), *_if(f"{at} >= n", [f"{at} = 2 * n - 2 - {at}"]), *add],
        [f"if {at} < 0:", f"    {at} = -{at} - 1", f"elif {at} > n - 1:", f"    {at} = 2 * n - 1 - {at}", *add],
        [f"{at} = {at} + n if {at} < 0 else {at} - n if {at} >= n else {at}", *add],
        [f"{at} = {at} if 0 <= {at} < n else {i}", *add],
        [f"{at} = min(abs({at}), n - 1)", *add],
        _if(f"{at} >= 0 and {at} < n", add),
        [*_if(f"{at} < 0 or {at} >= n", ["continue"]), *add],
        [f"{sum} += {taps}[{j}] * (x[min({at}, n - 1)] if {at} >= 0 else k)"],
    ]
    inner = _for(j, f"2 * {reach} + 1", [f"{at} = {i} + {j} - {reach}", *scope.pick(ways)])
    before, keep = _deliver(scope, ("n",), i, sum)
    return [*lines, *filling, *before, *_for(i, "n", [f"{sum} = 0.0", *inner, *keep])]


def one_sided(scope):
    """Time steps whose neighbours are chosen by tests of the index."""
    state, following, i, left, right = (scope.fresh(stem) for stem in "uuitt")
    lefts = [f"{state}[{i} - 1] if {i} > 0 else k", f"{state}[{i} - 1 if {i} != 0 else n - 1]"]
    rights = [f"{state}[{i} + 1] if {i} < n - 1 else {state}[{i}]", f"{state}[0 if {i} == n - 1 else {i} + 1]"]
    rights.append(f"{state}[{i} + d] if {i} + d < n else 0.0")
    flow = f"0.2 * ({left} - {right}) * {scope.pick(['k', f'{state}[{i}]', _bent(scope, left)])}"
    body = [
        f"{left} = {scope.pick(lefts)}",
        f"{right} = {scope.pick(rights)}",
        f"{following}[{i}] = {state}[{i}] + {flow}",
    ]
    scope.add_array(Shaped(state, ("n",)))
    step = [f"{following} = zeros(n)", *_for(i, "n", body), f"{state} = {following}"]
    return [f"{state} = x.copy()", *_for(scope.fresh("step"), scope.pick(["steps", "1"]), step)]


def strided(scope):
    i, j, at, sum, count = (scope.fresh(stem) for stem in "ijetq")
    stride, spacing, padding = scope.pick([1, 2, 2, 3, 4]), scope.pick([1, 1, 2]), scope.pick([0, 0, 1, "steps"])
    width = scope.pick(["d", "d", "2"])
    lines = [f"{count} = max((n + 2 * {padding} - {spacing} * ({width} - 1) - 1) // {stride} + 1, 0)"]
    add = [f"{sum} += {_term(scope, f'w[{j}]', f'x[{_slip(scope, at)}]')}"]
    if scope.chance(0.3):  # A second scatter into the same array, and one into another.
        add.append(f"{sum} += {scope.pick(['x', 'm[:, 0]'])}[{at}] * k")
    inner = [f"{at} = {stride} * {i} + {spacing} * {j} - {padding}", *(_if(f"0 <= {at} < n", add) if padding else add)]
    body = [f"{sum} = 0.0", *_for(j, width, inner)]
    if scope.chance(0.4):
        body.append(f"{sum} *= {scope.pick(['k', f'(1.0 + 0.1 * {i})', 'k' if padding else f'x[{stride} * {i}]'])}")
    before, keep = _deliver(scope, (count,), i, scope.pick([sum, f"max({sum}, 0.013)"]))
    return [*lines, *before, *_for(i, count, body + keep)]


def pooling(scope):
    image, extents, lines = _image(scope)
    names, taps, counts = ([scope.fresh(stem) for _ in extents] for stem in "ijq")
    strides, sum = [scope.pick([1, 2, 2, 3]) for _ in extents], scope.fresh("t")
    width = scope.pick(["2", "3", "steps"])
    lines += [f"{c} = max(({e} - {width}) // {s} + 1, 0)" for c, e, s in zip(counts, extents, strides, strict=True)]
    at = ", ".join(f"{s} * {i} + {j}" for s, i, j in zip(strides, names, taps, strict=True))
    term = _term(scope, f"w[({taps[0]} + {taps[1]}) % d]", f"float({image}[{at}])")
    before, keep = _deliver(scope, tuple(counts), ", ".join(names), sum)
    body = [f"{sum} = 0.0", *_for(taps[0], width, _for(taps[1], width, [f"{sum} += {term}"])), *keep]
    return [*lines, *before, *_for(names[0], counts[0], _for(names[1], counts[1], body))]


def guarded_pairs(scope):
    """A square of pairs under a test of the indices, in which each row has cells of its own."""
    count, i, j, gap, total = *(scope.fresh(stem) for stem in "qijt"), _total(scope)
    tests = [f"{i} != {j}"] * 2 + [f"{j} <= {i}", f"{i} < d + steps", f"{j} > {i} + 1", f"at[{j}] != at[{i}]"]
    own = scope.pick([i] * 3 + [f"{count} - 1 - {i}", _slip(scope, i)])
    test = scope.pick(tests)
    if scope.chance(0.25):  # The test is all that keeps the row's own cell in range.
        test, own = scope.pick([(f"{j} < {i}", f"{i} - 1"), (f"{j} > {i}", f"{i} + 1")])
    lines = [f"{count} = min(n, {scope.pick([17, 21, 33])})", f"{total} = 0.0"]
    work = [f"{gap} = x[{own}] - x[{j}] * m[{own}, 1]", f"{total} += 0.01 * {_bent(scope, gap)}"]
    if scope.chance(0.5):
        forces = Shaped(scope.fresh("a"), (count,))
        scope.add_array(forces)
        lines.append(f"{forces.name} = zeros({count})")
        work.append(f"{forces.name}[{own}] += 0.1 * k * {gap}")
    return lines + _for(i, count, _for(j, scope.pick([count] * 3 + [f"min(steps, {count})"]), _if(test, work)))


def layers(scope):
    i, value = scope.fresh("i"), scope.fresh("t")
    test, inside = scope.pick(
        [
            (f"{i} < d", f"w[{i}]"),
            (f"{i} < n // 2", f"x[2 * {i} + 1]"),
            (f"{i} >= n - d", f"w[n - 1 - {i}]"),
            (f"at[{i}] > 0", f"w[at[{i}] - 1] * x[{i}]"),
            ("steps > 1", f"m[{_slip(scope, i)}, 1]"),
            (f"{i} % 2 == 1", f"x[({i} - 1) // 2]"),
            (f"{i} > 2", f"x[(n - {i}) // 3]"),
        ]
    )
    before, keep = _deliver(scope, ("n",), i, value)
    body = [
        f"{value} = x[{i}] * k",
        *_if(test, [f"{value} *= {inside}"], scope.pick([None, [f"{value} += m[{i}, 0]"]])),
    ]
    return before + _for(i, "n", body + keep)


def per_item_product(scope):
    count, rows, width, i, hidden, total = *(scope.fresh(stem) for stem in "qqqih"), _total(scope)
    (data, first), (weights, second) = _table(scope, count, width), _table(scope, rows, width)
    lines = [
        f"{count} = min(n, 11)",
        f"{rows} = {scope.pick(['d', '14', 'steps'])}",
        f"{width} = d + {scope.pick([0, 11])}",
    ]
    item = f"{data}[{_slip(scope, i)}]"
    product = scope.pick([f"{weights} @ {item}", f"{item} @ {weights}.T"])
    c = scope.fresh("c")
    work = [f"{total} += 0.02 * {_bent(scope, f'0.3 * {hidden}[{c}]')}"]
    body = [f"{hidden} = {product}", *_for(c, rows, _if(f"{hidden}[{c}] > 0.013", work) if scope.chance(0.5) else work)]
    return [*lines, *first, *second, f"{total} = 0.0", *_for(i, count, body)]


def new_array_each_step(scope):
    """The array that a step is handed may be kept, written to or handed on, beside those that it makes."""
    state, other, following, i = (scope.fresh(stem) for stem in "uuui")
    sweep = _for(i, "n", [f"{following}[{i}] = {state}[{i}] * {_bent(scope, f'{other}[{i}] + {state}[n - 1 - {i}]')}"])
    made = scope.pick(
        [[f"{following} = zeros(n)", *sweep], [f"{following} = {state} + 0.1 * k * sin({state} * {other})"]]
    )
    touch = _for(i, "n", [f"{scope.pick([state, other, following])}[{i}] *= 0.9 + 0.1 * {following}[{i}]"])
    endings = [
        [f"{state} = {following}"],
        [f"{state} = {state} + 0.3 * {following}"],
        [f"{other} = {state}", f"{state} = {following}"],
        [f"{other} = {following}", f"{state} = {following}"],
        _if(f"{following}.sum() > 0.013", [f"{state} = {following}"]),
        _for(scope.fresh("step"), "2", [f"{state} = {following} * cos({state})", f"{following} = {state}"]),
    ]
    body = made + touch * scope.chance(0.4) + scope.pick(endings)
    scope.add_array(Shaped(state, ("n",)))
    scope.add_array(Shaped(other, ("n",)))
    lines = [f"{state} = x.copy()", f"{other} = m[:, 0].copy()", *_for(scope.fresh("step"), "steps + 2", body)]
    return lines + _for(i, "n", [f"{state}[{i}] *= {other}[{i}]"]) * scope.chance(0.3)


def discounted(scope):
    """A sum that is then scaled by a cell, which gives its adjoint early unless that cell is written meanwhile."""
    rates, i, j, sum, total = *(scope.fresh(stem) for stem in "vijt"), _total(scope)
    factors = [
        f"{rates}[{i} % d]",
        f"exp(-0.3 * {rates}[at[{i}]])",
        f"x[{_slip(scope, i)}]",
        f"(1.0 + 7 // (1 + at[{i}]))",
    ]
    inner = _for(j, "d", [f"{sum} += {_bent(scope, f'm[{i}, {j}] * {rates}[{j}]')}"])
    rewrite = [f"{rates}[{scope.pick(['0', f'at[{i}]'])}] = 0.5 * cos({sum})"] * scope.chance(0.2)
    body = [f"{sum} = 0.0", *inner, *rewrite, f"{total} += 0.05 * {sum} * {scope.pick(factors)}"]
    lines = [f"{rates} = {scope.pick(['w', 'w.copy()']) if not rewrite else 'w.copy()'}", f"{total} = 0.0"]
    loop = _for(i, scope.pick(["n", "1, n"]), body)
    if scope.chance(0.3):  # The reverse sweep then reads a snapshot of the rates.
        lines[0] = f"{rates} = w.copy()"
        loop = _for(
            scope.fresh("step"), "steps", [*loop, *_for(j, "d", [f"{rates}[{j}] = sin({rates}[{j}] + {total})"])]
        )
    return [*lines, *loop, f"{total} *= {scope.pick([f'{rates}[1]', 'w[steps]', f'{rates}[d - 1] * k'])}"]


PIECES = [
    (5, moving_window),
    (2, blur),
    (3, boundary),
    (2, one_sided),
    (4, strided),
    (1.5, pooling),
    (3, guarded_pairs),
    (1.5, layers),
    (1.5, per_item_product),
    (2.5, new_array_each_step),
    (2.5, discounted),
]
