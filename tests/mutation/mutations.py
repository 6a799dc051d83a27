"""Small changes to a program's syntax tree, of the kinds that take a loop out of the shape that a pass expects.

Each takes a `Site` and a `random.Random`, and raises `Unfit` before changing anything if the site does not suit it.
"""

import ast
from ast import unparse

from .sites import indices_of, is_range, sites_of

FREE_INT = "shift"
"""A parameter that the entry gains if a mutation uses it, for an offset or stride that is unknown until the call."""
_WIDE = "1000000007"
_WEIGHTS = {}


class Unfit(Exception):
    pass


def _mutation(weight):
    def register(function):
        _WEIGHTS[function] = weight
        return function

    return register


def _pick(random, choices):
    if not choices:
        raise Unfit
    return random.choice(list(choices))


def _require(condition):
    if not condition:
        raise Unfit


def _statements(text):
    return ast.parse(text).body


def _rewrite(node, text):
    """Changes an expression in place, so that its parent need not be known."""
    new = ast.parse(text, mode="eval").body
    node.__class__, node.__dict__ = type(new), vars(new)


def _fresh(site, word):
    return f"{word}{len(site.ints) + len(site.floats) + len(site.arrays)}"


def _loop_indices(site):
    return [unparse(loop.target) for loop in site.loops if is_range(getattr(loop, "iter", None))]


def _term(site, random):
    """An int: a constant, the index of a loop, a parameter or a length."""
    indices = _loop_indices(site)
    pools = [["1", "1", "2", "3"], indices, indices, site.ints, site.ints, [f"len({name})" for name in site.arrays]]
    pools.append([FREE_INT] * (FREE_INT in site.ints))
    return random.choice(random.choice([pool for pool in pools if pool]))


def _stride(site, random):
    return random.choice(["-1", "-1", "2", "3", "-2", _WIDE, *[_term(site, random)] * 3])


def _moved(site, random, old):
    term, other, stride = _term(site, random), _term(site, random), _stride(site, random)
    shifted = [f"({old}) + {term}", f"({old}) - {term}", f"{term} - ({old})", term, f"({old}) // 2"]
    scaled = [f"{term} + ({old}) * {stride}", f"({old}) + {stride} * {term}", f"({old}) * {stride}"]
    return random.choice([*shifted[:2], *shifted, *scaled, *scaled[:2], f"min(({old}) + {term}, {other})"])


def _elements(site):
    return [
        node
        for node in site.nodes(ast.Subscript)
        if getattr(node.value, "id", None) in site.arrays and not any(map(_is_slice, indices_of(node)))
    ]


def _is_slice(index):
    return isinstance(index, ast.Slice) or unparse(index) == "None"


def _move_index(site, random, element):
    """Mostly keeps it in range, in one of the ways that people do. Gives the test that must then guard it, if any."""
    axis, index = _pick(random, list(enumerate(indices_of(element))))
    new, length = _moved(site, random, unparse(index)), f"{unparse(element.value)}.shape[{axis}]"
    forms = [f"({new}) % {length}", f"max(0, min({new}, {length} - 1))", new]
    forms.append(f"({unparse(index)} + {_WIDE} * {random.choice(_loop_indices(site) or ['1'])}) % {length}")
    _rewrite(index, form := random.choices(forms, [3, 1, 6, 1])[0])
    return f"0 <= {new} < {length}" if form == new and random.random() < 0.3 else None


def _guard(site, test):
    if test:
        site.replace(ast.If(ast.parse(test, mode="eval").body, [site.statement], []))


def _bounds(site):
    _require(isinstance(site.statement, ast.For) and is_range(site.statement.iter))
    given = [f"({unparse(bound)})" for bound in site.statement.iter.args]
    return ["0", *given, "1"] if len(given) == 1 else [*given, "1"][:3]


def _condition(site, random):
    tests = [f"{_term(site, random)} {random.choice(['<', '>', '==', '!=', '% 3 =='])} {_term(site, random)}"] * 2
    return random.choice(tests + [f"{name} > 0.3" for name in site.floats[-1:]])


def _assigned(site):
    statement = site.statement
    _require(isinstance(statement, ast.Assign | ast.AugAssign | ast.Return) and statement.value)
    _require(not any(getattr(node, "id", 0) in site.ints for node in getattr(statement, "targets", [])))
    return statement.value


@_mutation(10)
def swap_loops(site, random):
    _require(isinstance(outer := site.statement, ast.For))
    inner = _pick(random, [node for node in ast.walk(outer) if isinstance(node, ast.For) and node is not outer])
    outer.target, outer.iter, inner.target, inner.iter = inner.target, inner.iter, outer.target, outer.iter


@_mutation(6)
def shift_bound(site, random):
    bounds, which = _bounds(site), random.randrange(2)
    old, term, other = bounds[which], _term(site, random), _term(site, random)
    clamped = f"min({old}, {term} + {other})" if which else f"max({old}, {term} - {other})"
    bounds[which] = random.choice([f"{old} {'+-'[which]} {term}", clamped, _moved(site, random, old)])
    _rewrite(site.statement.iter, f"range({', '.join(bounds)})")


@_mutation(4)
def change_step(site, random):
    start, stop, step = _bounds(site)
    stride = random.choice(["2", "3", _term(site, random)])
    forms = [f"reversed({unparse(site.statement.iter)})", f"range({start}, {stop}, {step} * {stride})"]
    _rewrite(site.statement.iter, random.choice([*forms, f"range({stop} - {step}, {start} - {step}, -{stride})"]))


@_mutation(8)
def shift_index(site, random):
    _guard(site, _move_index(site, random, _pick(random, _elements(site))))


@_mutation(4)
def scale_within_index(site, random):
    """Under a remainder any stride is in range, so there it may be as wide as that of a hash."""
    index = _pick(random, _elements(site)).slice
    name = _pick(random, [node for node in ast.walk(index) if getattr(node, "id", None) in _loop_indices(site)])
    is_wide = "%" in unparse(index) and random.random() < 0.5
    _rewrite(name, f"{_WIDE if is_wide else _stride(site, random)} * {name.id}")


@_mutation(2)
def simplify_expression(site, random):
    """Passes treat cheap arithmetic and calls differently."""
    node = _pick(random, [each for each in ast.walk(_assigned(site)) if isinstance(each, ast.BinOp | ast.Call)])
    _rewrite(node, unparse(_pick(random, node.args if isinstance(node, ast.Call) else [node.left, node.right])))


@_mutation(2)
def shift_slice(site, random):
    part, field = _pick(random, site.nodes(ast.Slice)), random.choice(["lower", "upper", "step"])
    old = getattr(part, field)
    text = _stride(site, random) if field == "step" else _moved(site, random, unparse(old) if old else "0")
    setattr(part, field, ast.parse(text, mode="eval").body)


@_mutation(8)
def read_what_is_written(site, random):
    value = _assigned(site)
    written = [node for node in _elements(site) if isinstance(node.ctx, ast.Store)]
    element = ast.parse(unparse(_pick(random, written)), mode="eval").body
    if random.random() < 0.6:
        indices_of(element).reverse()
    sequence, test = getattr((site.loops or [None])[-1], "iter", None), None
    if FREE_INT in site.ints and is_range(sequence) and random.random() < 0.4:
        # Only the call tells whether this runs away from the loop's own cells, or back over them.
        limit, index = unparse(sequence.args[:2][-1]), unparse(site.loops[-1].target)
        _rewrite(indices_of(element)[0], f"{limit} + {index} * {FREE_INT}")
    else:
        test = _move_index(site, random, element)
    _rewrite(value, f"({unparse(value)}) {random.choice(['+ 0.5 *', '+', '*'])} {unparse(element)}")
    _guard(site, test)


@_mutation(4)
def index_through_a_view(site, random):
    element = _pick(random, _elements(site))
    array, (first, *rest), term = unparse(element.value), map(unparse, indices_of(element)), _term(site, random)
    forms = [f"[:{term}][{first}]", f"[:({first}) + 1][{term}]", f"[{first}:][{term}]", f"[::-1][{first}]"]
    forms += [f"[{term}:][({first}) - {term}]", f"[::2][({first}) // 2]", f"[:({first}) + {term}][{first}]"]
    # The view changes with the loop and the index does not, so a load can be hoisted where its check cannot.
    forms += [f"[:({first}) + 2][{FREE_INT}]"] * 3 * (FREE_INT in site.ints)
    forms = [form + "".join(f"[{index}]" for index in rest) for form in forms]
    if len(rest) == 1:
        forms += [f".T[{rest[0]}, {first}]", f".T[{first}, {rest[0]}]", f"[:, {rest[0]}][{first}]"]
    _rewrite(element, array + random.choice(forms))


@_mutation(4)
def reuse_name(site, random):
    name = _pick(random, site.nodes(ast.Name))
    alike = [other for other, rank in site.arrays.items() if rank == site.arrays.get(name.id)]
    kind = _pick(random, [names for names in (site.ints, site.floats, alike) if name.id in names])
    name.id = _pick(random, [other for other in kind if other != name.id])


@_mutation(4)
def reuse_limit(site, random):
    start, stop, step = _bounds(site)
    total, count, loop = _pick(random, site.floats), _fresh(site, "count"), site.statement
    _rewrite(loop.iter, f"range({start}, {start} + {count}, {step})")
    named, guard, used = _statements(
        f"{count} = {stop} - {start}\nif {count} > 0: {total} += 0.01 * sum(ones({count}))\n{total} += 0.01 * {count}"
    )
    middle = random.choice([[loop], [guard], [guard, loop], [ast.If(guard.test, [loop], [])]])
    site.replace(named, *middle, used)


@_mutation(4)
def add_term(site, random):
    value, array, term = _assigned(site), _pick(random, site.arrays), _term(site, random)
    terms = [term, f"sum({array}[{term}:][:3])", f"sum({array}[:{term}])", f"sum(ones(max({term}, 0) % 5))"]
    terms += [f"{array}[{', '.join(_term(site, random) for _ in range(site.arrays[array]))}]", *site.floats[-2:]]
    _rewrite(value, f"({unparse(value)}) + 0.1 * {random.choice(terms)}")


@_mutation(2)
def rebind_array(site, random):
    name = _pick(random, site.arrays)
    other = random.choice([each for each, rank in site.arrays.items() if rank == site.arrays[name]])
    view = random.choice(["", "[::-1]", "[::-1]", "[1:]", "[::2]", ".copy()", ".T"])
    site.replace(*_statements(f"{name} = {other}{view}"), site.statement)


@_mutation(5)
def write_in_between(site, random):
    """To an array between its definition and its use, or to one from which that was computed."""
    name = _pick(random, [*site.arrays, *(name for name in site.floats if name in site.derived)])
    forms = ["{0} *= 0.5", "{0}[:1] = 0.25", "{0}[-1:] += 0.5", "{0}[1:] = {0}[:-1]", "{0}[:] = sin({0})"]
    site.replace(*_statements(random.choice(forms).format(name)), site.statement)


@_mutation(2)
def change_sharing(site, random):
    """An array that was new becomes a second name, or is written over the old one."""
    statement = site.statement
    _require(isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name))
    name, value = statement.targets[0].id, unparse(statement.value)
    if value.endswith(".copy()"):
        _rewrite(statement.value, value.removesuffix(".copy()"))
    else:
        _require(name in site.derived and name in (*site.arrays, *site.floats))
        site.replace(*_statements(f"{name}[:] = {value}"))


@_mutation(1)
def enlarge_array(site, random):
    call = _pick(random, [node for node in site.nodes(ast.Call) if unparse(node.func) == "zeros"])
    length = random.choice(call.args)
    _rewrite(length, f"2 * ({unparse(length)}) + {_term(site, random)}")


@_mutation(3)
def add_jump(site, random):
    _require(site.loops)
    jump = ast.If(
        ast.parse(_condition(site, random), mode="eval").body, [random.choice([ast.Break, ast.Continue])()], []
    )
    site.replace(*random.sample([jump, site.statement], 2))


@_mutation(2)
def add_guard(site, random):
    _require(
        site.loops and not (isinstance(site.statement, ast.Assign) and isinstance(site.statement.targets[0], ast.Name))
    )
    _guard(site, _condition(site, random))


@_mutation(2)
def drop_statement(site, random):
    """Above all one that ends a `while` loop: a jump, or the change of what it tests."""
    _require(site.loops)
    _require(isinstance(site.loops[-1], ast.While) or isinstance(site.statement, ast.Break) or random.random() < 0.1)
    site.replace(ast.Pass())


@_mutation(3)
def swap_statements(site, random):
    position = site.block.index(site.statement)
    _require(position and not isinstance(site.statement, ast.Return))
    site.block[position - 1 : position + 1] = site.statement, site.block[position - 1]


@_mutation(2)
def move_into_loop(site, random):
    position = site.block.index(site.statement)
    loop = _pick(
        random, [each for each in site.block[max(position - 1, 0) : position + 2] if isinstance(each, ast.For)]
    )
    _require(
        isinstance(site.statement, ast.AugAssign | ast.If) or any(isinstance(x.ctx, ast.Store) for x in _elements(site))
    )
    _require(loop is not site.statement)
    site.replace()
    loop.body.insert(random.choice([0, len(loop.body)]), site.statement)


@_mutation(3)
def repeat(site, random):
    _require(isinstance(site.statement, ast.For | ast.AugAssign))
    (loop,) = _statements(f"for {_fresh(site, 'turn')} in range({_term(site, random)}): pass")
    loop.body = [site.statement]
    site.replace(loop)


@_mutation(2)
def count_by_hand(site, random):
    start, stop, step = _bounds(site)
    index, test = unparse(site.statement.target), random.choice(["<", "<", "<=", "!="])
    first, loop = _statements(f"{index} = {start}\nwhile {index} {test} {stop}: {index} += {step}")
    loop.body[:0] = site.statement.body
    site.replace(first, loop)


@_mutation(2)
def change_assignment(site, random):
    value, statement = _assigned(site), site.statement
    _require(not isinstance(statement, ast.Return) and site.loops)
    target = unparse(statement.target if isinstance(statement, ast.AugAssign) else statement.targets[0])
    forms = ["{} = {}", "{} += {}", "{} -= {}", "{} *= {}", "{0} = max({0}, {1})", "{0} = 0.5 * {0} + ({1})"]
    site.replace(*_statements(random.choice(forms).format(target, unparse(value))))


def mutate(source, entry, random):
    """The source after one to three mutations, and their names."""
    made = []
    tree = ast.parse(source)
    parameters = next(node.args for node in tree.body if getattr(node, "name", None) == entry)
    parameters.defaults = []
    parameters.args.append(ast.arg(FREE_INT, ast.Name("int")))
    wanted = random.choice([1, 2, 2, 3])
    for mutation in random.choices(list(_WEIGHTS), list(_WEIGHTS.values()), k=20):
        sites = sites_of(tree)
        for site in random.sample(sites, len(sites)):
            try:
                mutation(site, random)
            except (Unfit, SyntaxError):
                continue
            made.append(mutation.__name__)
            tree = ast.parse(unparse(ast.fix_missing_locations(tree)))
            break
        if len(made) == wanted:
            break
    if not any(isinstance(node, ast.Name) and node.id == FREE_INT for node in ast.walk(tree)):
        next(node.args for node in tree.body if getattr(node, "name", None) == entry).args.pop()
    return unparse(tree) + "\n", tuple(made)
