"""Code as a NumPy user writes it: chains of named whole arrays, and small arrays through branches, loops and helpers.

Writes and second names are mixed in at random, since they decide what may be fused, substituted or copied.
"""

from .expressions import constant
from .scope import Shaped, indented

LENGTHS = [(0,), (1,), (2, 3), (9, 10, 12), (16, 17, 19, 21)]
"""One of each. Past 8, the short axes of the arguments become constants."""
SOURCES = {
    "rolled": """def rolled(a: Array[float], shift: int) -> Array[float]:
    out = np.empty_like(a)
    out[shift:], out[:shift] = a[:-shift], a[-shift:]
    return out""",
    "rolled_rows": """def rolled_rows(a: Array[Array[float]], shift: int) -> Array[Array[float]]:
    out = np.empty_like(a)
    out[shift:], out[:shift] = a[:-shift], a[-shift:]
    return out""",
    "padded": """def padded(a: Array[Array[float]]) -> Array[Array[float]]:
    out = np.zeros((a.shape[0] + 2, a.shape[1] + 2))
    out[1:-1, 1:-1] = a
    return out""",
    "softmax": """def softmax(a: Array[Array[float]]) -> Array[Array[float]]:
    e = np.exp(a - a.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)""",
    "unit": """def unit(v: Array[float]) -> Array[float]:
    return v / np.sqrt(v @ v + 0.5)""",
    "larger": """def larger(a: Array[float], b: Array[float]) -> Array[float]:
    return a if a[0] > b[1] + 0.0137 else b""",
    "damped": """def damped(v: Array[float], c: float) -> Array[float]:
    v[0] = sin(v[-1] + c)
    return v""",
    "midpoint": """def midpoint(y: Array[float], a: Array[Array[float]]) -> Array[float]:
    slope = np.tanh(a @ y)
    return y + 0.3 * np.tanh(a @ (y + 0.15 * slope))""",
}
_CHEAP = ["{} + 0.5 * {}", "0.7 * {} - {}", "0.5 * {} * {}"]
_DEAR = ["np.sin({}) * {}", "np.tanh({} + {})", "{} / (2.0 + np.cos({}))", "np.maximum({}, 0.7 * {} + 0.137)"]
_SHAPES = [("n",), ("n",), ("n", "d"), ("n", "d"), ("n", "3"), ("n", "n")]


def _for(name, span, body):
    return [f"for {name} in range({span}):", *indented(body)]


class _Chain:
    """Statements on the arrays that are in scope, each of which mostly uses the latest."""

    def __init__(self, scope):
        self.scope, self.arrays, self.floats = scope, [Shaped("x", ("n",)), Shaped("m", ("n", "d"))], ["k"]

    def _array(self, *shapes):
        found = [array for array in self.arrays if not shapes or array.extents in shapes]
        return self.scope.pick(found[-1:] * 3 + found[-2:] + found) if found else None

    def _operand(self, shape):
        """Exactly of that shape."""
        if array := self._array(shape):
            return array.name + "[::-1]" * self.scope.chance(0.06)
        row = {"n": self._operand(("n",)), "3": "np.array([0.3, k, -0.7])", "d": "w"}[shape[-1]]
        return f"({self._operand(('n',))}[:, None] - {row})" if shape[1:] else row

    def _broadcast(self, shape):
        options = [self._operand(shape)] * 4 + [self.scope.pick(self.floats[-2:])]
        if shape[1:]:
            options += [f"{self._operand(shape[:1])}[:, None]", self._operand(shape[1:])]
        # Only the run tells whether this has one row or all.
        return self.scope.pick(options) if self.scope.chance(0.95) else f"{options[0]}[:1 + steps % 2 * n]"

    def _value(self, shape):
        return self.scope.pick(_CHEAP + _DEAR).format(self._operand(shape), self._broadcast(shape))

    def _new(self, shape, value, *lines):
        """`lines` have a gap for the name."""
        self.arrays.append(array := Shaped(self.scope.fresh("a"), shape))
        return [f"{array.name} = {value}", *(line.replace("{}", array.name) for line in lines)]

    def elementwise(self, scope):
        shape = self._array().extents if scope.chance(0.75) else scope.pick(_SHAPES)
        return self._new(shape, self._value(shape))

    def reduction(self, scope):
        array = self._array()
        if len(array.extents) == 1 or scope.chance(0.15):
            value = self._value(array.extents)
            self.floats.append(name := scope.fresh("t"))
            return [f"{name} = np.tanh(0.1 * np.sum({value}))"]
        axis = scope.pick([0, 1, 1])
        name = scope.pick(["sum"] + ["max", "max", "min", "mean"] * (array.extents[axis] != "n"))
        if name == "max" and scope.chance(0.4):
            return self._new(array.extents, f"softmax({array.name})")
        source = array.name if scope.chance(0.5) else f"({self._value(array.extents)})"
        return self._new((array.extents[1 - axis],), f"0.3 * {source}.{name}(axis={axis})")

    def pairs(self, scope):
        first, apart = self._array(("n", "d"), ("n", "3")), scope.fresh("v")
        lines = [f"{apart} = {first.name}[:, None, :] - {self._array(first.extents).name}[None, :, :]"]
        lines += self._new(("n", "n"), f"1.0 / (1.0 + np.sum({apart} ** 2, axis=-1))")
        if scope.chance(0.5):
            weights = self.arrays[-1].name
            lines += self._new(
                first.extents, f"0.2 * np.sum({apart} * {weights}[:, :, None], axis={scope.pick([0, 1, 1])})"
            )
        return lines

    def pieces(self, scope):
        shape = self._array().extents
        a, b, other = self._operand(shape), self._operand(shape), scope.fresh("v")
        roll = "rolled_rows" if shape[1:] else "rolled"
        match scope.pick(
            ["roll", "flux", "slices", "pad" if shape[1:] else "roll", "eye" if shape == ("n", "n") else "flux"]
        ):
            case "roll":
                return self._new(
                    shape, f"{roll}({a}, {scope.pick([1, 2])}) - 0.5 * {roll}({b}, {scope.pick([-1, -3])})"
                )
            case "flux":
                inside = f"{{}}[1:-1] {scope.pick(['=', '+='])} {other}[1:] - {other}[:-1]"
                start = scope.pick([f"np.zeros_like({a})", f"{a}.copy()"])
                return [f"{other} = 0.4 * {b}[1:] * ({a}[1:] - {a}[:-1])", *self._new(shape, start, inside)]
            case "pad":
                cross = f"{other}[2:, 1:-1] - {other}[:-2, 1:-1] + {other}[1:-1, 2:] * {other}[1:-1, :-2]"
                return [f"{other} = padded({a})", *self._new(shape, f"0.4 * ({cross})")]
            case "eye":
                return self._new(shape, f"{a} + {constant(scope)} * np.eye(n)")
        spans = [
            ("1:", ":-1"),
            (":-1", "1:"),
            (":2", ":2"),
            ("-1:", ":1"),
            ("2:-1", "1:-2"),
            (":", ":"),
            (":n // 2",) * 2,
        ]
        parts = [
            f"{{}}[{to}] = {constant(scope)} * {scope.pick([a, b])}[{of}]" for to, of in scope.random.sample(spans, 2)
        ]
        return self._new(shape, f"np.{scope.pick(['zeros', 'zeros', 'ones'])}_like({a})", *parts)

    def columns(self, scope):
        parts = [
            f"{{}}[:, {column}] = {self._value(('n',))}" for column in scope.random.sample(range(3), scope.pick([2, 3]))
        ]
        return self._new(("n", "3"), "np.zeros((n, 3))", *parts)

    def product(self, scope):
        points, vector = self._array(("n", "d"), ("n", "3")), self._operand(("n",))
        shape, name, square = points.extents, points.name, self._operand(("n", "n"))
        options = [(shape, f"{square} @ {name}"), (shape, f"{name} @ np.tanh({name}.T @ {self._operand(shape)})")]
        options += [(("n",), f"{name} @ {self._operand(shape[1:])}"), (shape[1:], f"{vector} @ {name}")]
        shape, value = scope.pick([*options, (("n", "n"), f"{name} @ {self._operand(shape)}.T")])
        return self._new(shape, f"np.tanh(0.3 * ({value}))" if scope.chance(0.7) else f"(0.2 * {value})")

    def mask(self, scope):
        shape, name = self._array().extents, scope.fresh("v")
        chosen = f"np.where({name}, {self._operand(shape)}, 0.3) * np.where({name}{scope.pick(['', '[::-1]'])}, k, 0.9)"
        return [f"{name} = np.sin({self._operand(shape)}) > {constant(scope)}", *self._new(shape, chosen)]

    def loop(self, scope):
        source, i = self._array(("n",)).name, scope.fresh("i")
        at = scope.pick([i, i, i, f"n - 1 - {i}", f"{i} // 3", f"to[{i}]", f"max({i} - 1, 0)"])
        if "bad index" in scope.effects and scope.chance(0.5):
            at = scope.pick([f"{i} + {i} // 11", f"2 * to[{i}]", f"({i} + 2) // 2"])
        return self._new(("n",), "np.zeros(n)", *_for(i, "n", [f"{{}}[{i}] = sin({source}[{at}]) * x[{i}]"]))

    def recurrence(self, scope):
        array, i, far = self._array(("n",), ("n", "d")), scope.fresh("i"), scope.pick([1, 1, 2, 3, 5])
        span, sign = scope.pick([(f"{far}, n", "-"), (f"{far}, n", "-"), (f"n - 1 - {far}, -1, -1", "+")])
        column = ", 1" * len(array.extents[1:])
        earlier = [f"{{}}[{i} {sign} {distance}{column}]" for distance in (far, scope.random.randint(0, far))]
        body = [f"{{}}[{i}{column}] {scope.pick(['=', '=', '+='])} sin({earlier[0]}) * x[{i}] + 0.3 * {earlier[1]}"]
        body += [f"{{}}[{i} // 2{column}] *= 0.9"] * scope.chance(0.1)
        return self._new(array.extents, f"{array.name}.copy()", *_for(i, span, body))

    def update(self, scope):
        array = scope.pick(self.arrays[-4:])
        name, value = array.name, self._value(array.extents)
        options = [f"{name} += 0.3 * ({value})", f"{name}[:] = {value}", f"{name} *= 0.7", f"{name}[:1] = k"]
        return [scope.pick([*options, f"{name}[1:] = {name}[:-1]"])]

    def second_name(self, scope):
        array = self._array()
        return self._new(array.extents, array.name + scope.pick(["", "[::-1]", ".copy()"]))

    def reshaped(self, scope):
        array = self._array(("n", "d"), ("n", "3"))
        # Whether NumPy copies depends on the strides, which the interpreter has only for new arrays.
        flat, width = f"{array.name}.copy().{scope.pick(['ravel()', 'reshape(-1)'])}", array.extents[1]
        forms = [
            f"{flat}.reshape({width}, n).T",
            f"{flat}[::-1].reshape(n, {width})",
            f"np.sin({flat}).reshape(n, {width})",
        ]
        return self._new(array.extents, scope.pick(forms))

    def steps(self, scope):
        shape = self._array().extents
        lines = self._new(shape, f"np.sin({self._operand(shape)})")
        arrays, floats, state = list(self.arrays), list(self.floats), self.arrays[-1].name
        body = self.statements(scope.inner(3), scope.pick([1, 2, 3]))
        form = scope.pick(["{0} = 0.5 * {0} + np.tanh({1})", "{0} += 0.2 * np.sin({1})", "{0} = np.sin({1})"])
        body.append(form.format(state, self._value(shape)))
        self.arrays, self.floats = arrays, floats
        return lines + (
            _for(scope.fresh("step"), "steps", body) if scope.chance(0.8) else ["if k > 0:", *indented(body)]
        )

    def statements(self, scope, count):
        kinds = [(6, self.elementwise), (3, self.reduction), (2, self.pairs), (3, self.pieces), (1, self.columns)]
        kinds += [(1.5, self.product), (0.6, self.mask), (1.5, self.loop), (2.5, self.recurrence), (2.5, self.update)]
        kinds += [(0.6, self.second_name), (1.5, self.reshaped), (1.5 * (scope.depth == 0), self.steps)]
        return [line for _ in range(count) for line in scope.weighted(kinds)]

    def summed(self):
        """It reads few of the arrays, so that the others can be removed."""
        read = dict.fromkeys([*self.arrays[-2:], self.scope.pick(self.arrays)])
        terms = [f"np.sum(np.sin({array.name} + {self._broadcast(array.extents)}))" for array in read]
        return f"0.1 * ({' + '.join([*terms, self.floats[-1]])})"


def chain(scope):
    made, total = _Chain(scope), scope.fresh("s")
    scope.add_float(total)
    return [*made.statements(scope, scope.random.randint(3, 6)), f"{total} = {made.summed()}"]


class _Small:
    """Statements on three vectors and two matrices of one short length, any of which may come to share memory."""

    def __init__(self, scope, item):
        self.scope, self.size = scope, scope.pick(["2", "3", "3", "d"])
        self.vectors, self.matrices = [scope.fresh("u") for _ in range(3)], [scope.fresh("q") for _ in range(2)]
        self.item, self.total = item, scope.fresh("s")

    def _number(self):
        return self.scope.pick(
            [f"x[{self.item}]", f"{self.scope.pick(self.vectors)}[{self.scope.pick([0, 1, -1])}]", "k"]
        )

    def _given(self):
        """A vector from the arguments, which shares their memory unless the length is 3."""
        item = self.item
        if self.size == "3":
            return f"np.array([x[{item}], m[{item}, 1], {constant(self.scope)} * w[0]])"
        rows = [f"m[{item}]", f"m[{item}]", f"m[to[{item}]]", "w"]
        return self.scope.pick(rows) + self.scope.pick(["[:2]", "[-2:]"]) * (self.size == "2")

    def _regular(self):
        return f"(0.4 * np.sin({self.scope.pick(self.matrices)}) + 2.5 * np.eye({self.size}))"

    def _vector(self):
        pick = self.scope.pick
        u, v, q, pivoted = (
            pick(self.vectors),
            pick(self.vectors),
            pick(self.matrices),
            self._regular() + pick(["", "[::-1]"]),
        )
        fresh = [pick(_DEAR).format(u, v), f"unit({u} - 0.7 * {v})", f"midpoint({u}, {q})", f"np.tanh({q} @ {u})"]
        fresh += [f"{u} * sin({self._number()})", f"np.sin({u} + {self._given()})"]
        algebra = [f"np.linalg.solve({pivoted}, {u})", f"0.5 * np.linalg.cholesky({self._regular()}) @ {u}"]
        shared = [u, f"larger({u}, {v})", self._given(), pick([f"{u}[::-1]", f"{q}[1]", f"damped({u}, k)"])]
        return pick(fresh * 2 + algebra + shared)

    def _matrix(self):
        pick = self.scope.pick
        q, u = pick(self.matrices), pick(self.vectors)
        options = [f"np.tanh({q} @ {pick(self.matrices)}.T)", f"np.sin(np.outer({u}, {pick(self.vectors)}) + {q})"]
        return pick([*options, *options, f"np.linalg.inv({self._regular()}[::-1])", q, f"{q}.T"])

    def start(self):
        lines = [
            f"{name} = {self._given()}{self.scope.pick(['.copy()', ' * 0.9', ' * k', ''])}" for name in self.vectors
        ]
        first, second = self.matrices
        return [*lines, f"{first} = np.outer({self.vectors[0]}, {self.vectors[1]})", f"{second} = np.eye({self.size})"]

    def _statement(self, depth):
        scope = self.scope
        (u, v), q = scope.random.sample(self.vectors, 2), scope.pick(self.matrices)
        writes = [f"{u}[{scope.pick([0, 1])}] = sin({self._number()})", f"{u} += 0.3 * np.sin({v})", f"{q}[0] = {u}"]
        terms = [f"sin({u} @ {v})", f"np.linalg.slogdet({self._regular()})[1]"]
        branch = f"if {self._number()} > {constant(scope)}:"
        kinds = [
            (6, lambda _: [f"{u} = {self._vector()}"]),
            (2, lambda _: [f"{q} = {self._matrix()}"]),
            (1, lambda _: [f"{u}, {v} = {v}, {scope.pick([u, self._vector()])}"]),
            (2, lambda _: [scope.pick(writes)]),
            (1, lambda _: [f"{self.total} += 0.1 * {scope.pick(terms)}"]),
            (depth, lambda _: [branch, *indented(self.block(depth - 1))]),
            (depth / 2, lambda _: [branch, *indented(self.block(0)), "else:", *indented(self.block(0))]),
            (depth, lambda _: _for(scope.fresh("step"), scope.pick(["steps", "steps", "2"]), self.block(depth - 1))),
        ]
        return scope.weighted(kinds)

    def block(self, depth):
        return [line for _ in range(self.scope.pick([1, 2, 2]) + depth // 2) for line in self._statement(depth)]

    def summed(self):
        u, v, other = self.vectors
        return f"{self.total} += 0.1 * sin({u} @ np.cos({v}) + {other}[0] + {self.scope.pick(self.matrices)}[1, 0])"


def small_arrays(scope):
    """Each item starts afresh, so that the items can go on lanes; or else the arrays are carried from item to item."""
    made = _Small(scope, item := scope.fresh("i"))
    start, body = made.start(), [*made.block(2), made.summed()]
    scope.add_float(made.total)
    if scope.chance(0.6):
        return [f"{made.total} = 0.0", *_for(item, "n", start + body)]
    return [
        f"{made.total} = 0.0",
        "if n > 0:",
        *indented([f"{item} = 0", *start, *_for(item, "n", body), made.summed()]),
    ]


PIECES = [(3, chain), (2, small_arrays)]
