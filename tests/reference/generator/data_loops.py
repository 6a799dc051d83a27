"""Loops over the data whose iterations are independent, or very nearly: what goes on lanes and threads."""

from .expressions import bounded, cell, condition, damped, index, leaf, number, small_integer
from .scope import Shaped, indented
from .statements import block, call_on_arrays, loop_over


def new_array(scope, extents, stem="u"):
    array = Shaped(scope.fresh(stem), extents)
    return array, f"{array.name} = zeros({', '.join(extents)})"


def _sometimes(scope, line):
    return [f"if {condition(scope)}:", f"    {line}"] if scope.chance(0.2) else [line]


def _fill(scope, array, leading, limit=None):
    """Writes every cell that begins with the `leading` indices, or only the first `limit` rows."""
    if len(leading) == len(array.extents):
        return [f"{cell(scope, array, leading)} = {damped(scope)}"]
    name, extent, inner = scope.fresh("j"), array.extents[len(leading)], scope.inner(3)
    inner.ints.append(name)
    inner.indices.append((extent, name))
    return [f"for {name} in range({limit or extent}):", *indented(_fill(inner, array, [*leading, name]))]


def _refill_scratch(scope, scratch):
    """Scratch that is only partly overwritten carries values between iterations, so it cannot be made private."""
    extent = scratch.extents[0]
    form = scope.pick(["whole"] * 7 + ["short", "varying", "conditional", "read first"])
    if form == "read first":
        scope.arrays.append(scratch)
    if form == "conditional":
        lines = [f"if {condition(scope)}:", *indented(_fill(scope.inner(), scratch, []))]
    else:
        limits = {"short": f"{extent} - 1", "varying": f"min({small_integer(scope)}, {extent})"}
        lines = _fill(scope, scratch, [], limits.get(form))
    scope.add_array(scratch)
    scope.floats.append(cell(scope, scratch))
    return lines


def _fold_row(scope, row):
    """Rows differ in length, so each lane has its own trip count and its own base address."""
    folded, position = scope.fresh("t"), scope.fresh("j")
    step = f"    {folded} = 0.5 * {folded} + {row}[{position}] * {bounded(scope)}"
    lines = [f"{folded} = {leaf(scope)}", f"for {position} in range(len({row})):", step]
    scope.add_float(folded)
    return lines


class _DataLoop:
    """Chooses what the loop produces, then writes a body that reads only what the loop leaves alone."""

    def __init__(self, scope, source, target):
        self.scope, self.source, self.target = scope, source, target
        self.before = []
        self.total = self._scalar(["0.0", "0.0", "0", leaf(scope)]) if not target or scope.chance(0.4) else None
        self.extreme = self._scalar(["0.137", leaf(scope)]) if scope.chance(0.25) else None
        self.carried = self._scalar([leaf(scope)]) if scope.chance(0.1) else None
        self.bins = self._array([("d",), ("d",), ("n",), ("d", "2")]) if scope.chance(0.3) else None
        self.scratch = self._array([("d",), ("d",), ("3",), ("d", "2")]) if scope.chance(0.35) else None

    def _scalar(self, starts):
        name = self.scope.fresh("s")
        self.before.append(f"{name} = {self.scope.pick(starts)}")
        return name

    def _array(self, shapes):
        array, line = new_array(self.scope, self.scope.pick(shapes), "b")
        self.before.append(line)
        return array

    def lines(self):
        scope = self.scope.inner()
        scope.depth -= 1
        scope.mutable_floats, scope.mutable_ints, scope.mutable_arrays, scope.mutable_structs = [], [], [], []
        scope.sums, scope.scatters = [self.total] * bool(self.total), [self.bins] * bool(self.bins)
        if self.target:
            scope.hide(self.target)
        name = scope.fresh("i")
        if scope.chance(0.25):
            inner = scope.inner(50)
            inner.ints.append(name)
            inner.indices += [("n", f"{name} - 1"), ("n", f"{name} + 1"), ("n", name)]
            vectors = [array for array in inner.arrays if array.extents == ("n",)]
            stencil = self.source or inner.pick(vectors)
            inner.floats += [cell(inner, stencil, [f"{name} {side} 1"]) for side in "-+"]
            loop = [f"for {name} in range(1, n - 1):", *self._body(inner, name)]
        else:
            loop = loop_over(scope, "n", lambda inner: self._body(inner, name), name)
        self._publish()
        return self.before + loop

    def _body(self, scope, name):
        if scope.chance(0.8):
            scope.jumps = [jump for jump in scope.jumps if jump == "continue"]
        if self.source:
            scope.floats.append(cell(scope, self.source, [index(scope, "n")]))
        if self.carried:
            scope.floats.append(self.carried)
        if self.target and len(self.target.extents) == 1 and scope.chance(0.3):
            scope.add_float(cell(scope, self.target, [name]))
        lines = _refill_scratch(scope, self.scratch) if self.scratch else []
        if scope.ragged and scope.chance(0.6):
            lines += _fold_row(scope, f"{scope.pick(scope.ragged)}[{name}]")
        lines += block(scope, scope.random.randint(1, 4))
        if scope.chance(0.15):
            scope.floats.append(self._dependence(scope, name))
        return indented(lines + self._results(scope, name))

    def _dependence(self, scope, name):
        """A read of something that another iteration may write."""
        options = [f"sin({scalar})" for scalar in (self.total, self.extreme) if scalar]
        if self.bins:
            options.append(f"sin({cell(scope, self.bins)})")
        if self.target:
            others = [f"max({name} - {distance}, 0)" for distance in (1, 3, 8, 16)]
            row = scope.pick([*others, f"min({name} + 1, n - 1)", f"to[{name}]", "0", f"n - 1 - {name}"])
            rest = [index(scope, extent) for extent in self.target.extents[1:]]
            options += [cell(scope, self.target, [row, *rest])] * 2
        return scope.pick(options)

    def _results(self, scope, name):
        lines, latest = [], scope.floats[-1]
        if self.target and len(self.target.extents) == 1:
            row = scope.pick([name] * 12 + [f"n - 1 - {name}", f"to[{name}]", f"{name} // 2"])
            value = f"{damped(scope)} + 0.3 * sin({latest})"
            lines += _sometimes(scope, f"{cell(scope, self.target, [row])} {scope.pick(['=', '=', '+='])} {value}")
        elif self.target:
            lines += _fill(scope, self.target, [name])
        if self.bins:
            lines += _sometimes(scope, f"{cell(scope, self.bins)} += 0.2 * {number(scope)}")
        if self.extreme and scope.chance(0.7):
            lines.append(f"{self.extreme} = {scope.pick(['min', 'max'])}({self.extreme}, {number(scope)})")
        elif self.extreme:
            value = scope.fresh("t")
            lines += [f"{value} = {leaf(scope)} + 0.013 * {name}", f"if {value} > {self.extreme}:"]
            lines.append(f"    {self.extreme} = {value}")
        if self.carried:
            lines += _sometimes(scope, f"{self.carried} = {damped(scope)}")
        if self.total:
            update = scope.pick([f"{self.total} +=", f"{self.total} +=", f"{self.total} = {self.total} +"])
            lines += _sometimes(scope, f"{update} 0.1 * {number(scope)} * cos({latest})")
        return lines

    def _publish(self):
        for scalar in filter(None, (self.carried, self.extreme, self.total)):
            self.scope.add_float(scalar)
        if self.bins:
            self.scope.add_array(self.bins)
        if self.scratch and self.scope.chance(0.25):
            self.scope.add_array(self.scratch)


def data_loop(scope):
    existing = [array for array in scope.mutable_arrays if array.extents[0] == "n" and array.name != "x"]
    if scope.chance(0.4):
        return _DataLoop(scope, None, None).lines()
    if existing and scope.chance(0.4):
        return _DataLoop(scope, None, scope.pick(existing)).lines()
    target, allocation = new_array(scope, scope.pick([("n",)] * 4 + [("n", "d"), ("n", "2", "d")]))
    lines = [allocation, *_DataLoop(scope, None, target).lines()]
    scope.add_array(target)
    return lines


def time_stepping(scope):
    (state, first), (following, second) = new_array(scope, ("n",)), new_array(scope, ("n",))
    lines = [first, second, *_fill(scope, state, [])]
    scope.add_array(state)
    step, loss, inner = scope.fresh("step"), scope.fresh("s"), scope.inner(3)
    inner.ints.append(step)
    inner.depth = 0
    body = _DataLoop(inner, state, following).lines()
    inner.add_array(following)
    endings = ["copy", "loop", "loop", "call"] + ["swap", "swap", "swap", "rebind"] * scope.everyday
    match scope.pick(endings):
        case "swap":
            body.append(f"{state.name}, {following.name} = {following.name}, {state.name}")
        case "rebind":
            body.append(f"{state.name} = {following.name}.copy()")
        case "loop":
            body += _DataLoop(inner, following, state).lines()
        case ending:
            name = scope.fresh("i")
            body += [f"for {name} in range(n):", f"    {state.name}[{name}] = {following.name}[{name}]"]
            body += (ending == "call" and call_on_arrays(inner)) or []
    body.append(f"{loss} += {bounded(inner)}")
    scope.add_array(following)
    scope.add_float(loss)
    return [*lines, f"{loss} = 0.0", f"for {step} in range(steps):", *indented(body)]


def simd_call(scope):
    if not (name := scope.helper("simd")):
        return None
    # The outputs are new, because `@simd` is a promise that threads do not interfere.
    (cells, first), (bins, second), total = new_array(scope, ("n",)), new_array(scope, ("d",)), scope.fresh("s")
    source = scope.pick([array.name for array in scope.arrays if array.is_vector and array.extents == ("n",)])
    call = f"{name}({source}, w, at, {leaf(scope)}, {cells.name}, {bins.name}, {total}, n)"
    scope.add_array(cells)
    scope.add_array(bins)
    scope.add_float(total)
    return [first, second, f"{total} = 0.0", call]


def array_of_structs(scope):
    name, position, inner = scope.fresh("bodies"), scope.fresh("i"), scope.inner(50)
    inner.ints.append(position)
    inner.indices.append(("n", position))
    value = f"Body(Vec({number(inner)}, {bounded(inner)}), {position})"
    lines = [f"{name} = zeros(n, dtype=Body)", f"for {position} in range(n):", f"    {name}[{position}] = {value}"]
    if scope.chance(0.5):
        lines.append(f"    {name}[to[{position}]].at = {name}[{position}].at * 0.5")
    scope.add_array(Shaped(name, ("n",), "{}.at.x"))
    scope.add_array(Shaped(name, ("n",), "{}.at.y"))
    return lines
