"""Random expressions. Each stays inside its functions' domains, and tends to stay small."""

from .scope import NEVER_EMPTY, repeats_of

BOUNDED = ["sin({})", "cos({})", "tanh({})", "atan({})", "erf({})", "sin({})", "tanh({})"]
UNARY = ["exp(0.5 * sin({}))", "log(1.5 + cos({}))", "sqrt(1.25 + sin({}))", "abs({})", "(-{})", "abs({}) ** 2"]
UNARY += ["log1p(abs({}))", "expm1(tanh({}))", "tan(sin({}))", "asin(0.7 * sin({}))", "acos(0.7 * cos({}))"]
UNARY += ["sinh(cos({}))", "cosh(sin({}))", "lgamma(2.0 + sin({}))", "sin({}) ** 2", "pow(cos({}), 3.0)"]
UNARY += ["0.9 * floor(1.7 * sin({}) + 0.13)", "0.7 * ceil(cos({}) + 0.21)"]
BINARY = ["({} + {})", "({} - {})"] * 4 + ["{} * sin({})", "tanh({}) * {}", "{} / (2.0 + cos({}))"] * 2
BINARY += ["min({}, {})", "max({}, {})"] * 2 + ["hypot({}, 1.5 + sin({}))", "atan2({}, 2.0 + sin({}))"]
BINARY += ["pow(1.5 + sin({}), cos({}))"]


def constant(scope):
    """Never a round number, which a value could equal exactly."""
    return f"{scope.pick([-1, 1, 1]) * (scope.random.randrange(10, 99) * 10 + scope.pick([1, 3, 7, 9])) / 1000}"


def index(scope, extent):
    known = scope.indices_of(extent)
    if known and scope.chance(0.7):
        plain = known[-1] if scope.chance(0.7) else scope.pick(known)
        if "bad index" in scope.effects and scope.chance(0.12):
            return scope.pick([f"{plain} + 1", f"{plain} - 1", f"2 * {plain}", f"{plain} + {plain} // 16"])
        return plain
    options = []
    for array, target in scope.index_arrays:
        if target == extent and scope.reachable([array]):
            options += [f"{array.name}[{scope.pick(scope.indices_of(array.extents[0]))}]"] * 3
    if known:
        near = scope.pick(known)
        options += [f"({near} + 1) % {extent}", f"{extent} - 1 - ({near})", f"max({near} - 1, 0)", f"({near}) // 2"]
    if extent in NEVER_EMPTY:
        options += ["1", "-2"]
    if scope.ints:
        options.append(f"({scope.pick(scope.ints)}) % {extent}")
    return scope.pick([*options, "0", "-1"])


def cell(scope, array, indices=None):
    indices = indices or [index(scope, extent) for extent in array.extents]
    return array.form.format(f"{array.name}[{scope.pick([', ', ', ', '][']).join(indices)}]")


def integer(scope, depth=1):
    options = scope.ints + [cell(scope, array) for array, _ in scope.index_arrays if scope.reachable([array])]
    if not options:
        return str(scope.random.randint(1, 5))
    if depth == 0 or scope.chance(0.4):
        return scope.pick(options)
    if "bad divisor" in scope.effects and scope.chance(0.25):
        return f"(60 {scope.pick(['//', '%'])} ({scope.pick(options)} - {scope.pick([2, 4, 16, 20])}))"
    forms = ["({} + {})", "({} - {})", "({} * {} % 5)", "(({} - 3) // 2)", "(({} - 7) % 3)", "min({}, {})"]
    if scope.everyday:
        forms += ["({} & 3)", "({} ^ {})", "({} >> 1)", "(({} < {}) * 2)", "abs({} - 4)"]
    return scope.pick(forms).format(integer(scope, depth - 1), integer(scope, depth - 1))


def small_integer(scope):
    """From 0 to 3, and usually different from one iteration to the next."""
    if scope.chance(0.4):
        return f"int(1.93 + 1.9 * sin({number(scope, 1)}))"
    return f"{integer(scope)} % 4"


def condition(scope, depth=1):
    if depth and scope.chance(0.25):
        form = scope.pick(["({} and {})", "({} or {})", "not ({} and {})"])
        return form.format(condition(scope, 0), condition(scope, 0))
    if scope.ints and scope.chance(0.3):
        return f"{integer(scope)} % 3 {scope.pick(['==', '!=', '<', '>='])} 1"
    if scope.everyday and scope.chance(0.1):
        return f"-0.613 < {number(scope, 1)} <= 0.587"
    right = constant(scope) if scope.chance(0.7) else f"{leaf(scope)} + {constant(scope)}"
    return f"{number(scope, 1)} {scope.pick(['<', '>', '<=', '>='])} {right}"


def leaf(scope):
    arrays = scope.reachable(scope.arrays)
    if arrays and scope.chance(0.5):
        return cell(scope, scope.pick(arrays))
    # Recent values are favoured, so that most of what is computed reaches the result.
    return scope.pick(scope.floats[-3:] if scope.chance(0.5) else scope.floats)


def bounded(scope, depth=1):
    return scope.pick(BOUNDED).format(number(scope, depth))


def struct_value(scope):
    built = f"Vec({bounded(scope, 0)}, {scope.pick(['', 'y='] if scope.everyday else [''])}{bounded(scope)})"
    if not scope.structs or scope.chance(0.3):
        return built
    first, second = scope.pick(scope.structs), scope.pick(scope.structs)
    options = [first]
    if name := scope.helper("struct result"):
        options.append(f"{name}({first}, {leaf(scope)})")
    if scope.everyday:
        options += [f"({first} + {second}) * 0.4", f"-{first}", f"0.5 * {first} + {built}"]
    return scope.pick(options)


def _call(scope, depth):
    name = scope.helper("scalar")
    return name and f"{name}({number(scope, depth)}, {leaf(scope)}, {small_integer(scope)})"


def _read_through_call(scope):
    vectors = [(array.name, array.extents[0]) for array in scope.arrays if array.is_vector]
    if scope.everyday and scope.indices_of("n"):
        row = scope.pick(scope.indices_of("n"))
        vectors += [(f"{a.name}[{row}]", "d") for a in scope.arrays if a.extents == ("n", "d")]
    if not vectors:
        return None
    vector, extent = scope.pick(vectors)
    name = scope.helper("reader", repeats=repeats_of(extent))
    return name and f"{name}({vector}, {leaf(scope)})"


def _everyday(scope, depth):
    first, second, count = number(scope, depth), leaf(scope), small_integer(scope)
    options = [f"({first} if {condition(scope)} else {second})"] * 3
    options += [f"({condition(scope, 0)}) * {second}", f"SCALE * {first}", f"math.sin(np.pi * {second})"]
    options += [f"TABLE[{index(scope, '2')}][{index(scope, '3')}] * {second}"]
    options += [f"{scope.pick(['uniform', 'normal'])}(KEY, {integer(scope)}, {integer(scope, 0)}) * {second}"]
    if scope.structs:
        options += [f"{scope.pick(scope.structs)}.dot({struct_value(scope)})"]
    if name := scope.helper("recursive"):
        options += [f"{name}({first}, {count})"] * 3
    if name := scope.helper("defaults"):
        options += [f"{name}({first})", f"{name}({first}, c={count})", f"{name}(b={second}, a={first})"]
    if (name := scope.helper("higher order")) and (function := scope.helper("scalar", repeats=3)):
        options += [f"{name}({function}, {first})"] * 3
    return scope.pick(options)


def _derivative(scope, depth):
    first, second = number(scope, depth), leaf(scope)
    options = [f"stop_gradient({first}) * sin({second})"]
    if name := scope.helper("ruled"):
        options += [f"{name}({first})"] * 2
    if name := scope.helper("grad"):
        options += [f"tanh({name}({first}, {second}, {small_integer(scope)}))"] * 2
    if name := scope.helper("fwd_diff"):
        pairs = f"make__dfloat({first}, {leaf(scope)}), make__dfloat({second}, 0.5)"
        options += [f"sin({name}({pairs}, {small_integer(scope)}).{scope.pick(['dval', 'dval', 'val'])})"] * 2
    return scope.pick(options)


def number(scope, depth=2):
    """Always a 64-bit float, so that a local made from it can be passed as `Out[float]`."""
    if depth <= 0:
        return leaf(scope)
    inner = depth - 1
    return scope.weighted(
        [
            (3, leaf),
            (8, lambda s: s.pick(BINARY).format(number(s, inner), number(s, inner))),
            (3, lambda s: f"{leaf(s)} * {leaf(s)}" if s.chance(0.4) else f"{constant(s)} * {number(s, inner)}"),
            (2, lambda s: bounded(s, inner)),
            (2, lambda s: s.pick(UNARY).format(number(s, inner))),
            (1, lambda s: f"({number(s, inner)} + 0.03 * {integer(s)})"),
            (1.5, lambda s: _call(s, inner)),
            (0.7, _read_through_call),
            (3 * scope.everyday, lambda s: _everyday(s, inner)),
            (2 * ("derivatives" in scope.features), lambda s: _derivative(s, inner)),
        ]
    )


def damped(scope):
    """For a value that overwrites state, and so may be fed back into itself many times."""
    return scope.pick([bounded(scope, 2), f"0.3 * {leaf(scope)} + {bounded(scope)}", f"0.25 * {number(scope, 1)}"])
