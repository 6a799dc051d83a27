"""The loop nests that numerical programs are made of. Their bodies are short, so that the data can be long.

Each piece reads the inputs, and leaves floats and arrays in the scope for the ending to fold into the result.
"""

from .expressions import constant
from .scope import Shaped, indented

LENGTHS = [(0,), (1, 2, 3), (4, 5, 7, 8, 9), (15, 16, 17, 23), (31, 32, 33, 38), (129, 150, 257, 259, 290)]
"""One of each. The last is past a tile, and has enough groups of lanes for a banded kernel's two rounds."""


def _for(name, span, body):
    return [f"for {name} in range({span}):", *indented(body)]


def _if(condition, body, otherwise=None):
    return [f"if {condition}:", *indented(body), *(["else:", *indented(otherwise)] if otherwise else [])]


def _bent(scope, value):
    """A bounded function of a value, by the C library or by arithmetic alone."""
    forms = [
        "tanh({0})",
        "sin({0})",
        "exp(-({0}) ** 2)",
        "({0}) / (1.0 + ({0}) * ({0}))",
        "1.0 / sqrt(1.5 + ({0}) ** 2)",
    ]
    return scope.pick(forms).format(value)


def _slip(scope, index):
    """Now and then an index that runs out of range, but only late in a long loop."""
    if "bad index" in scope.effects and scope.chance(0.3):
        return scope.pick([f"{index} + 1", f"{index} + ({index}) // 30", f"({index}) * ({index})", f"2 * ({index})"])
    return index


def _total(scope):
    name = scope.fresh("s")
    scope.add_float(name)
    return name


def _type(scope):
    """Of the arrays of a piece. With float32, twice as many go on a vector."""
    return "float32" if scope.chance(0.2) else "float"


def _table(scope, rows, columns, type="float"):
    """A matrix of any shape, made of the inputs."""
    name, i, j = scope.fresh("g"), scope.fresh("i"), scope.fresh("j")
    value = scope.pick([f"x[({i} + 3 * {j}) % n] * w[{j} % d]"] * 2 + [f"m[{i} % n, {j} % d] - 0.1 * {j}"])
    fill = f"{name}[{i}, {j}] = {type}({value})"
    return name, [f"{name} = zeros({rows}, {columns}, dtype={type})", *_for(i, rows, _for(j, columns, [fill]))]


def pairs(scope):
    count, i, j, r, total = scope.fresh("q"), scope.fresh("i"), scope.fresh("j"), scope.fresh("t"), _total(scope)
    lines = [f"{count} = min(n, {scope.pick([21, 26, 35])})", f"{total} = 0.0"]
    span = scope.pick([f"{i} + 1, {count}"] * 4 + [f"{i}, {count}", f"{i} + 2, {count} - 1", i, f"{i} + 1", count])
    other, axis = _slip(scope, j), scope.fresh("c")
    if scope.chance(0.65):
        body = [f"{r} = (x[{i}] - x[{other}]) ** 2 + (m[{i}, 0] - m[{j}, 1]) ** 2"]
    else:
        gap = f"(m[{i}, {axis}] - m[{other}, {axis}])"
        body = [f"{r} = 0.0", *_for(axis, scope.pick(["d", "2"]), [f"{r} += {gap} * {gap}"])]
    if scope.chance(0.3):  # A loop whose trips differ from pair to pair leaves a stack behind.
        halving = [f"while {r} > 1.713:", f"    {r} = 0.6 * {r} + 0.1 * sin({r})"]
        body += _if(f"x[{j}] > 0.113", halving) if scope.chance(0.5) else halving
    energy = scope.pick([f"k / ({r} + 0.5) ** 3 - 1.0 / ({r} + 0.5)", f"w[0] * {_bent(scope, r)}", f"x[{j}] * {r}"])
    work = [f"{total} += 0.05 * ({energy})"]
    if scope.chance(0.3):
        forces = Shaped(scope.fresh("a"), (count,))
        lines.append(f"{forces.name} = zeros({count})")
        work += [f"{forces.name}[{i}] += 0.1 * {r}", f"{forces.name}[{j}] -= 0.1 * {r} * k"][: scope.pick([1, 2])]
        scope.add_array(forces)
    cutoff = scope.pick(["1.213", "2.917", "0.311"])
    skipping = [*_if(f"{r} > {cutoff}", ["continue"]), *work]
    body += scope.pick([_if(f"{r} < {cutoff}", work)] * 3 + [skipping, work, _if(f"{i} != {j}", work)])
    return lines + _for(i, count, _for(j, span, body))


def dense_recurrence(scope):
    size, t, i, j, total = scope.fresh("q"), scope.fresh("step"), scope.fresh("i"), scope.fresh("j"), _total(scope)
    state, following, sum = scope.fresh("h"), scope.fresh("h"), scope.fresh("t")
    weights, lines = _table(scope, size, size)
    lines = [f"{size} = min(n, {scope.pick([6, 9, 13, 18])})", *lines, f"{state} = x[:{size}].copy()", f"{total} = 0.0"]
    cell = scope.pick([f"{weights}[{i}, {j}]", f"{weights}[{i}, {j}]", f"{weights}[{j}, {i}]"])
    row = [f"{sum} = {scope.pick(['0.0', f'x[{t} % n]'])}", *_for(j, size, [f"{sum} += 0.3 * {cell} * {state}[{j}]"])]
    step = _for(i, size, [*row, f"{following}[{i}] = {_bent(scope, sum)}"])
    fresh = f"{following} = zeros({size})"
    endings = [
        ([fresh], [], _for(i, size, [f"{state}[{i}] = {following}[{i}]"])),
        ([fresh], [], [f"{state}, {following} = {following}, {state}"]),
        ([], [fresh], _for(i, size, [f"{state}[{i}] += 0.5 * {following}[{i}]"])),
        ([], [fresh], [f"{state} = {following}"]),
    ]
    before, start, end = scope.pick(endings)
    loss = _for(i, size, [f"{total} += 0.1 * ({state}[{i}] - w[{t} % d]) ** 2"])
    return [*lines, *before, *_for(t, "steps + 2", [*start, *step, *end, *loss])]


def mixture(scope):
    """A sum over data in which each item's row is read again and again."""
    count, width, i, c, j = (scope.fresh(stem) for stem in "qqicj")
    sum, best, total = scope.fresh("t"), scope.fresh("t"), _total(scope)
    type = _type(scope)
    (data, first), (centres, second) = _table(scope, count, width, type), _table(scope, "min(n, d)", width, type)
    lines = [f"{count} = min(n, 35)", f"{width} = d + {scope.pick([0, 3, 6])}", *first, *second, f"{total} = 0.0"]
    cell = f"{data}[{_slip(scope, i)}, {j}]"
    if scope.chance(0.25):
        flat = scope.fresh("v")
        lines.append(f"{flat} = {data}.reshape({count} * {width})")
        cell = f"{flat}[{i} * {width} + {_slip(scope, j)}]"
    span = scope.pick([width, f"{data}.shape[1]", f"{centres}.shape[1]"])
    distance = [f"{sum} = {type}(0.0)", *_for(j, span, [f"{sum} += ({cell} - 0.7 * {centres}[{c}, {j}] - 0.1) ** 2"])]
    folds = [f"{best} = min({best}, {sum})", f"{best} += exp(-0.2 * {sum})", f"{best} += tanh(0.1 * {sum})"]
    body = [f"{best} = {type}(4.113)", *_for(c, f"len({centres})", [*distance, scope.pick(folds)])]
    body.append(f"{total} += float(log({best} + 0.5))")
    guard = scope.pick([None, None, None, f"x[{i}] > -0.413", f"at[{i}] != 1"])
    return lines + _for(i, count, _if(guard, body) if guard else body)


def _neighbours(scope, position, extent, reach):
    """How a stencil meets the ends of an axis: its range, a test for the inside or None, and the index at an offset."""
    options = [
        *[(f"{reach}, {extent} - {reach}", None, f"{position} + {{}}")] * 3,
        (extent, None, f"({position} + {{}}) % {extent}"),
        (extent, None, f"min(max({position} + {{}}, 0), {extent} - 1)"),
        (extent, f"{reach} <= {position} < {extent} - {reach}", f"{position} + {{}}"),
        (extent, f"not ({position} < {reach} or {position} >= {extent} - {reach})", f"{position} + {{}}"),
    ]
    return scope.pick(options)


def _sweep(scope, extents, old, new):
    """`old` and `new` have a gap for the indices."""
    names = [scope.fresh("i") for _ in extents]
    reach = scope.pick([1, 1, 1, 2, 3, 5, 9] if len(extents) == 1 else [1, 1, 2])
    spans, tests, forms = zip(
        *(_neighbours(scope, *axis, reach) for axis in zip(names, extents, strict=True)), strict=True
    )

    def near(axis, offset):
        return old.format(", ".join(forms[k].format(offset) if k == axis else name for k, name in enumerate(names)))

    here, target = old.format(", ".join(names)), new.format(", ".join(names))
    offsets = {-reach, reach, scope.random.randint(-reach, reach)} if scope.chance(0.7) else {scope.pick([-reach, 1])}
    terms = [near(axis, offset) for axis in range(len(names)) for offset in sorted(offsets)]
    flow = f"({' + '.join(terms)} - {scope.pick(['2.0', '4.0', '1.7'])} * {here})"
    rate = scope.pick(["0.1 * k", "0.1 * w[0]", "0.125", f"0.1 * x[{names[0]}]"])
    extra = scope.pick(
        ["", "", f" - 0.1 * {here} * {terms[0]} / (2.0 + {here} * {here})", f" + 0.1 * tanh({terms[-1]})"]
    )
    body = [f"{target} = {here} + {rate} * {flow}{extra}"]
    if scope.chance(0.2):
        body = [f"{target} = 0.5 * {here}", *(f"{target} += 0.1 * k * {term}" for term in terms)]
    elif scope.chance(0.15):
        body = _if(f"{here} > 0.013", body, [f"{target} = 0.9 * {terms[-1]}"])
    if tests := [test for test in tests if test]:
        body = _if(" and ".join(tests), body, scope.pick([None, [f"{target} = 0.0"], [f"{target} = 0.9 * {here}"]]))
    for name, span in reversed(list(zip(names, spans, strict=True))):
        body = _for(name, span, body)
    return body


def _every_cell(scope, extents, line):
    names = [scope.fresh("i") for _ in extents]
    body = [line.format(", ".join(names))]
    for name, extent in reversed(list(zip(names, extents, strict=True))):
        body = _for(name, extent, body)
    return body


def stencil_in_time(scope):
    step, following = scope.fresh("step"), scope.fresh("u")
    if scope.chance(0.6):
        extents, state = ("n",), scope.fresh("u")
        lines = [f"{state} = {scope.pick(['x.copy()', 'm[:, 1].copy()', 'x * k'])}"]
    else:
        extents = scope.fresh("q"), scope.fresh("q")
        state, lines = _table(scope, *extents)
        lines = [f"{extents[0]} = min(n, 37)", f"{extents[1]} = d + {scope.pick([1, 5, 7])}", *lines]
    shape, old, new = ", ".join(extents), f"{state}[{{0}}]", f"{following}[{{0}}]"
    form = scope.pick(["swap", "swap", "copy", "slice", "history", "fresh", "once"])
    if form == "history":
        lines += [f"{following} = zeros(steps + 1, {shape})", f"{following}[0] = {state}"]
        body = _sweep(scope, extents, f"{following}[{step}, {{0}}]", f"{following}[{step} + 1, {{0}}]")
        lines += [*_for(step, "steps", body), f"{state} = {following}[steps]"]
    else:
        endings = {
            "swap": [f"{state}, {following} = {following}, {state}"],
            "copy": _every_cell(scope, extents, f"{old} = {new}"),
            "slice": [f"{state}[:] = {following}"],
        }
        allocation = [f"{following} = zeros({shape})"]
        body = _sweep(scope, extents, old, new) + endings.get(form, [f"{state} = {following}"])
        loops = {"once": allocation + body, "fresh": _for(step, "steps", allocation + body)}
        lines += loops.get(form, allocation + _for(step, "steps", body))
    scope.add_array(Shaped(state, extents))
    return lines


def deposit(scope):
    """Adds to neighbouring cells in the function itself, as a stencil's reverse does."""
    cells, other, i, value = scope.fresh("a"), scope.fresh("a"), scope.fresh("i"), scope.fresh("t")
    offsets = scope.random.sample([0, 0, 1, 1, 2, 2, 3, 4, 7, 8, 9], scope.pick([2, 3, 4]))
    position, type = scope.pick([i] * 4 + [f"n - 1 - {i}", _slip(scope, i)]), _type(scope)
    terms = [value, f"{value} * {value}", "0.25", f"{type}(k)", f"{type}(x[{i}] * w[1])"]
    body = [f"{cells}[{position} + {offset}] {scope.pick('+-')}= {scope.pick(terms)}" for offset in offsets]
    if scope.chance(0.15):
        body[-1:] = _if(f"x[{i}] > 0.113", body[-1:])
    if scope.chance(0.3):
        body.append(f"{other}[at[{i}]] += 0.1 * {value}")
    loop = _for(i, "n", [f"{value} = {_bent(scope, f'{type}(x[{i}] * k)')}", *body])
    scope.add_array(Shaped(cells, ("n + 9",), "float({})"))
    scope.add_array(Shaped(other, ("d",)))
    loop = _for(scope.fresh("step"), "steps", loop) if scope.chance(0.7) else loop
    return [f"{cells} = zeros(n + 9, dtype={type})", f"{other} = zeros(d)", *loop]


def window(scope):
    """A filter whose window is cut short, reflected or skipped at the ends. Its ints may be int32."""
    i, j, reach, sum, total = scope.fresh("i"), scope.fresh("j"), scope.fresh("q"), scope.fresh("t"), _total(scope)
    narrow = scope.pick(["{}", "{}", "int32({})"]).format
    centre, end, stride = narrow(i), narrow("n"), scope.pick([1, 1, 2])
    middle = centre if stride == 1 else f"{stride} * {centre}"
    low, high, offset = f"{middle} - {reach}", f"{middle} + {reach} + 1", f"{j} - {middle} + {reach}"
    reflected = f"(-{j} if {j} < 0 else 2 * {end} - 2 - {j} if {j} >= {end} else {j})"
    span, guard, index = scope.pick(
        [
            (f"max({low}, 0), min({high}, {end})", None, j),
            (f"max(0, {low}), {middle} + 1", None, _slip(scope, j)),
            (f"{middle}, min({end}, {high})", None, j),
            (f"{low}, {high}", f"0 <= {j} < {end}", j),
            (f"{low}, {high}", f"{j} >= 0 and {j} < {end} and x[{j}] > -0.713", j),
            (f"{low}, {high}", None, reflected),
        ]
    )
    term = [f"{sum} += taps[{offset}] * x[{index}]"]
    body = [f"{sum} = 0.0", *_for(j, span, _if(guard, term) if guard else term), f"{total} += {_bent(scope, sum)}"]
    lines = [f"{reach} = {narrow('min(n - 1, steps + 1)')}", f"{total} = 0.0", "taps = zeros(9)"]
    lines += _for(i, "9", [f"taps[{i}] = w[{i} % d] * 0.5 + 0.05 * {i}"])
    lines += _for(i, f"(n + {stride - 1}) // {stride}", body)
    return [*lines, f"{total} = 0.1 * {total} * {scope.pick(['k', 'w[1]', 'w[at[0]]', 'x[2]'])}"]


def extreme(scope):
    best, i, j, entry = _total(scope), scope.fresh("i"), scope.fresh("j"), scope.fresh("t")
    if scope.chance(0.4):
        body = [f"{entry} = 0.0", *_for(j, "d", [f"{entry} += (m[{i}, {j}] - w[{j}]) ** 2"])]
    else:
        forms = [f"x[{i}]", f"abs(x[{i}] - k)", f"sin(x[{i}] * w[0]) + m[{i}, 1]", f"x[to[{i}]] * k + 0.001 * {i}"]
        body = [f"{entry} = {scope.pick([*forms, f'x[{_slip(scope, i)}] * w[1]'])}"]
    operands = scope.pick([f"{best}, {entry}", f"{entry}, {best}"])
    update = scope.pick([[f"{best} = {name}({operands})"] for name in ("min", "max")] * 2 + [None])
    body += update or _if(f"{entry} {scope.pick('<>')} {best}", [f"{best} = {entry}"])
    lines = [f"{best} = {scope.pick(['k', '0.137', '1.3 * w[0]'])}"]
    if scope.chance(0.3):
        total = _total(scope)
        lines, body = [*lines, f"{total} = 0.0"], [*body, f"{total} += 0.01 * {entry}"]
    return lines + _for(i, scope.pick(["n", "n", "1, n", "n - 1, -1, -1"]), body)


def scalar_recurrence(scope):
    state, total, i, shock = _total(scope), _total(scope), scope.fresh("i"), scope.fresh("t")
    shocks = [f"x[{i}] * x[{i}]", f"exp(0.3 * w[0] * x[{_slip(scope, i)}])", f"(x[{i}] - k) ** 2 / (1.0 + w[1] * w[1])"]
    losses = [f"log({state}) + {shock} / {state}", f"{shock} / {state} - 1.0 / {state}", f"k * (0.5 * {state})"]
    losses.append(f"1.0 / n * (2.0 * {state})")
    lines = [
        f"{state} = 0.3 + 0.1 * {shock} + {scope.pick(['0.7', '0.6 * cos(k) ** 2'])} * {state}",
        f"{total} += 0.01 * ({scope.pick(losses)})",
    ]
    scope.random.shuffle(lines)
    body = [f"{shock} = {scope.pick(shocks)}", *lines]
    return [f"{state} = 1.0 + k * k", f"{total} = 0.0", *_for(i, "n", body)]


def edges(scope):
    total, e, a, b, gap = _total(scope), scope.fresh("i"), scope.fresh("e"), scope.fresh("e"), scope.fresh("t")
    lines = [f"{total} = 0.0"]
    body = [
        f"{a} = to[{e}]",
        f"{b} = {_slip(scope, scope.pick([f'to[n - 1 - {e}]', f'{e} // 4', f'({e} + 1) % 8 % n']))}",
    ]
    body.append(f"{gap} = {scope.pick([f'x[{a}] - x[{b}]', f'm[{a}, 0] * m[{b}, 1] - w[at[{e}]]'])}")
    body.append(f"{total} += 0.02 * {_bent(scope, gap)}")
    if scope.chance(0.5):
        flows = Shaped(scope.fresh("a"), ("n",))
        lines.append(f"{flows.name} = zeros(n)")
        body += [f"{flows.name}[{a}] += k * {gap}", f"{flows.name}[{b}] -= k * {gap}"]
        scope.add_array(flows)
    loop = _for(e, "n", body)
    return lines + (_for(scope.fresh("step"), "steps", loop) if scope.chance(0.3) else loop)


def shared_parameters(scope):
    """A vector and a reshaped part of it, whose adjoints are the same memory."""
    total, i, whole, part = _total(scope), scope.fresh("i"), scope.fresh("v"), scope.fresh("v")
    term = f"{part}[at[{i}] % 2, {i} % 2] * x[{i}] + {whole}[at[{i}]]"
    lines = [f"{whole} = zeros(d + 4)", *_for(i, "d + 4", [f"{whole}[{i}] = w[{i} % d] + 0.1 * {i}"])]
    lines += [f"{part} = {whole}[1:5].reshape(2, 2)", f"{total} = 0.0"]
    return lines + _for(i, "n", [f"{total} += 0.02 * {_bent(scope, term)}"])


def recursion(scope):
    total = _total(scope)
    calls = ["halves(x, 0, n, k)", "branching(k, w[0], steps + 2)", "chained(w, k, min(n, 20))"]
    return [f"{total} = {constant(scope)} * {scope.pick(calls)}"]


SOURCES = {
    "halves": """def halves(a: Array[float], low: int, high: int, k: float) -> float:
    if high - low < 2:
        return sin(a[low] * k) if high > low else 0.0
    middle = (low + high) // 2
    return 0.6 * halves(a, low, middle, k) + 0.4 * halves(a, middle, high, k)""",
    "branching": """def branching(u: float, v: float, depth: int) -> float:
    if depth <= 0:
        return u
    return sin(branching(v, u * 0.9, depth - 1)) * branching(u + 0.1, v, depth - 2)""",
    "chained": """def chained(a: Array[float], u: float, depth: int) -> float:
    if depth == 0:
        return u
    return chained(a, tanh(u + a[depth % len(a)]), depth - 1) * 0.9 + u""",
}
PIECES = [
    (4, pairs),
    (2, dense_recurrence),
    (3, mixture),
    (5, stencil_in_time),
    (3, deposit),
    (3, window),
    (2, extreme),
    (1.5, scalar_recurrence),
    (1.5, edges),
    (1, shared_parameters),
    (1, recursion),
]
