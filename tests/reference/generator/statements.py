"""Random statements and the loops inside them. They write only what the scope allows."""

from .expressions import bounded, cell, condition, constant, damped, integer, leaf, number, small_integer, struct_value
from .scope import Shaped, indented, repeats_of


def block(scope, count):
    return [line for _ in range(count) for line in statement(scope)]


def _body(scope):
    """Ends by writing something that outlives the block, or the whole block would be dead."""
    outer = scope.inner(1)
    lines = block(scope, scope.random.randint(0, 2 if scope.depth < 3 else 1))
    outer.floats = scope.floats
    return indented(lines + outer.weighted([(3, overwrite), (3, _store), (3, accumulate), (0.01, new_float)]))


def new_float(scope):
    name = scope.fresh("t")
    value = number(scope)
    forms = [[f"{name} = {value}"]] * 4 + [[f"{name}: float = {value}"], [f"{name}: float", f"{name} += {value}"]]
    scope.add_float(name)
    return scope.pick(forms)


def overwrite(scope):
    if not scope.mutable_floats:
        return None
    place = scope.pick(scope.mutable_floats)
    forms = [f"= {damped(scope)}", f"= 0.5 * {place} + {bounded(scope)}", f"+= 0.2 * {bounded(scope)}"]
    forms += [f"-= 0.2 * {bounded(scope)}", f"*= {bounded(scope)}", f"/= 1.7 + 0.6 * {bounded(scope, 0)}"]
    return [f"{place} {scope.pick(forms)}"]


def _store(scope):
    if not (arrays := scope.reachable(scope.mutable_arrays)):
        return None
    forms = [f"= {damped(scope)}"] * 2 + [f"+= 0.2 * {bounded(scope)}"] * 2 + [f"*= {bounded(scope)}"]
    return [f"{cell(scope, scope.pick(arrays))} {scope.pick(forms)}"]


def accumulate(scope):
    places = scope.sums + [cell(scope, array) for array in scope.reachable(scope.scatters)]
    return places and [f"{scope.pick(places)} {scope.pick(['+=', '+=', '-='])} 0.1 * {number(scope)}"]


def _integer(scope):
    if scope.mutable_ints and scope.chance(0.6):
        name = scope.pick(scope.mutable_ints)
        return [scope.pick([f"{name} = ({name} * 3 + {integer(scope)}) % 7", f"{name} += 1"])]
    name = scope.fresh("c")
    forms = [f"{name} = {integer(scope)}", f"{name}: int", f"{name} = {small_integer(scope)}"]
    if scope.everyday:
        forms += [f"{name} = int(({integer(scope)} - 5) / 2) * 3", f"{name} = int(2.9 * {bounded(scope)} + 0.37)"]
    scope.ints.append(name)
    scope.mutable_ints.append(name)
    return [scope.pick(forms)]


def _branch(scope):
    lines = [f"if {condition(scope)}:", *_body(scope.inner())]
    if scope.chance(0.25):
        lines += [f"elif {condition(scope)}:", *_body(scope.inner())]
    return lines + (["else:", *_body(scope.inner())] if scope.chance(0.5) else [])


def _branch_that_changes_its_condition(scope):
    places = scope.mutable_floats + [cell(scope, array) for array in scope.reachable(scope.mutable_arrays)]
    if not places:
        return None
    place = scope.pick(places)
    return [f"if {place} > {constant(scope)}:", f"    {place} = -0.7 * {place} * {bounded(scope)} - 0.4"]


def _assigned_in_both_arms(scope):
    name = scope.fresh("t")
    lines = [f"if {condition(scope)}:", f"    {name} = {number(scope)}", "else:", f"    {name} = {constant(scope)}"]
    scope.add_float(name)
    return lines


def _guarded_read(scope):
    vectors = [array for array in scope.reachable(scope.arrays) if array.is_vector]
    if not vectors or not scope.ints:
        return None
    vector, position, inner = scope.pick(vectors), scope.fresh("c"), scope.inner()
    inner.floats.append(f"{vector.name}[{position}]")
    guard = f"{position} >= 0 and {position} < len({vector.name}) and {vector.name}[{position}] < 0.913"
    return [f"{position} = {integer(scope)} * 2 - 3", f"if {guard}:", *_body(inner)]


def loop_over(scope, extent, make_body, name=None):
    """A loop over every index of an extent, in one of its many spellings."""
    name, inner = name or scope.fresh("j"), scope.inner(repeats_of(extent))
    inner.ints.append(name)
    inner.indices.append((extent, name))
    inner.jumps = [jump for jump in scope.jumps if jump == "return"] + ["break", "continue"] * scope.everyday
    if scope.chance(0.15):
        # `continue` would skip the step.
        inner.jumps = [jump for jump in inner.jumps if jump != "continue"]
        start = scope.pick([f"{name}: int", f"{name} = 0"])
        header = f"while ({name} < {extent}, max_iter := 3):"
        return [start, header, *make_body(inner), f"    {name} = {name} + 1"]
    headers = [f"{name} in range({extent})"] * 5 + [f"{name} in range({extent} - 1, -1, -1)"]
    header = scope.pick(headers + [f"{name} in reversed(range({extent}))"] * scope.everyday)
    vectors = [array.name for array in scope.arrays if array.is_vector and array.extents == (extent,)]
    if scope.everyday and vectors and scope.chance(0.25):
        first, second = scope.fresh("e"), scope.fresh("e")
        if scope.chance(0.6):
            header = f"{name}, {first} in enumerate({scope.pick(vectors)})"
        else:
            header = f"{name}, {first}, {second} in zip(range({extent}), {scope.pick(vectors)}, {scope.pick(vectors)})"
            inner.floats.append(second)
        inner.floats.append(first)
    return [f"for {header}:", *make_body(inner)]


def full_loop(scope):
    extents = [extent for array in scope.arrays for extent in array.extents if scope.affords(repeats_of(extent))]
    return extents and loop_over(scope, scope.pick(extents), _body)


def _inner_loop(scope, repeats):
    inner = scope.inner(repeats)
    inner.jumps = [jump for jump in scope.jumps if jump == "return"] + ["break", "continue"] * scope.everyday
    return inner


def _partial_loop(scope):
    name = scope.fresh("j")
    options = [(small_integer(scope), "4", 3), (f"1, {small_integer(scope)} * 2, 2", "6", 3)]
    for extent, outer in scope.indices:
        bounds = scope.pick([outer, f"{outer} + 1", f"{outer} + 1, {extent}", f"{outer}, -1, -2"])
        options += [(bounds, extent, repeats_of(extent) // 2 + 1)] * 2
    bounds, extent, repeats = scope.pick(options)
    if not scope.affords(repeats):
        return None
    inner = _inner_loop(scope, repeats)
    inner.ints.append(name)
    inner.indices += [] if extent in ("4", "6") else [(extent, name)]
    return [f"for {name} in range({bounds}):", *_body(inner)]


def _element_loop(scope):
    vectors = [(array.name, array.extents[0]) for array in scope.arrays if array.is_vector]
    vectors += [(f"{rows}[{row}]", "d") for rows in scope.ragged for row in scope.indices_of("n")] * 4
    if not vectors:
        return None
    (vector, extent), name = scope.pick(vectors), scope.fresh("e")
    if not scope.affords(repeats_of(extent)):
        return None
    inner = _inner_loop(scope, repeats_of(extent))
    if scope.chance(0.3):
        inner.floats.append(f"{vector}[{name}]")
        return [f"for {name} in range(len({vector})):", *_body(inner)]
    inner.floats.append(name)
    return [f"for {name} in {scope.pick([vector, vector, f'reversed({vector})'])}:", *_body(inner)]


def _divergent_while(scope):
    """The body cannot write the variable that the condition reads, so the loop ends."""
    if not scope.affords(4):
        return None
    name, inner = scope.fresh("t"), _inner_loop(scope, 4)
    start = f"{name} = 1.1 + {bounded(scope)}"
    step = f"    {name} = {name} * (0.5 + 0.1 * {bounded(scope, 0)})"
    inner.floats.append(name)
    header = scope.pick([f"while {name} > 0.317:", f"while ({name} > 0.317, max_iter := 2):"])
    if scope.everyday and scope.chance(0.3):
        header, step = "while True:", f"{step}\n    if {name} < 0.317:\n        break"
    lines = [start, header, *step.split("\n"), *(_body(inner) if scope.chance(0.7) else [])]
    scope.add_float(name)
    return lines


def _call_with_outs(scope):
    places = scope.mutable_floats + [cell(scope, array) for array in scope.reachable(scope.mutable_arrays)]
    if not places or not (name := scope.helper("outs")):
        return None
    first = scope.pick(places)
    value, second = (scope.pick([first, other]) for other in (leaf(scope), scope.pick(places)))
    return [f"{name}({value}, {first}, {second})"]


def call_on_arrays(scope):
    if not (targets := [array for array in scope.mutable_arrays if array.is_vector]):
        return None
    target = scope.pick(targets)
    source = scope.pick([target] + [a for a in scope.arrays if a.is_vector and a.extents == target.extents])
    name = scope.helper("writer", repeats=repeats_of(target.extents[0]))
    return name and [f"{name}({source.name}, {target.name}, {leaf(scope)})"]


def _struct(scope):
    if scope.mutable_structs and scope.chance(0.6):
        target = scope.pick(scope.mutable_structs)
        if (helper := scope.helper("struct out")) and scope.chance(0.6):
            return [f"{helper}({scope.pick([target, *scope.structs])}, {target}, {leaf(scope)})"]
        return [f"{target} = {struct_value(scope)}"]
    name, value = scope.fresh("v"), struct_value(scope)
    if scope.chance(0.7):
        scope.add_struct(name)
        return [scope.pick([f"{name} = {value}", f"{name}: Vec = {value}"])]
    lines = scope.pick([[f"{name} = Body({value}, {integer(scope)})"], [f"{name}: Body", f"{name}.at = {value}"]])
    scope.add_struct(f"{name}.at")
    scope.ints.append(f"{name}.hits")
    scope.mutable_ints.append(f"{name}.hits")
    return lines


def _small_array(scope):
    name = scope.fresh("a")
    options = [("2", "zeros(2)"), ("3", "zeros(3)")] + [("d", "zeros(d)")] * any("d" in a.extents for a in scope.arrays)
    if scope.everyday:
        options += [("3", f"[{leaf(scope)}, 1, {bounded(scope)}]"), ("2", f"np.array([{bounded(scope)}, 0.25])")]
        options += [("3", None)]
    extent, value = scope.pick(options)
    array = Shaped(name, (extent,))
    lines = [f"{name} = {value}" if value else f"{name}: Array[float, 3]", f"{cell(scope, array)} = {number(scope)}"]
    scope.add_array(array)
    return lines


def _jump(scope):
    if not scope.jumps:
        return None
    jump = scope.pick(scope.jumps)
    if jump == "return":
        return [f"if {bounded(scope)} > 0.931:", f"    return {number(scope)}"]
    return [f"if {condition(scope)}:", f"    {jump}"]


def _tuple_assignment(scope):
    if len(scope.mutable_floats) < 2:
        return None
    first, second = scope.random.sample(scope.mutable_floats, 2)
    options = [f"{second}, {first}", f"{second}, {damped(scope)}"]
    if name := scope.helper("pair"):
        options += [f"{name}({second}, {leaf(scope)})"] * 2
    return [f"{first}, {second} = {scope.pick(options)}"]


def _another_array(scope):
    """A second name, a copy, a returned array, or a struct that holds arrays."""
    vectors = [a for a in scope.arrays if a.is_vector and scope.affords(repeats_of(a.extents[0]))]
    if not vectors:
        return None
    source, name = scope.pick(vectors), scope.fresh("a")
    if scope.chance(0.3):
        copied = scope.fresh("a")
        lines = [f"{name} = Pack([{leaf(scope)}, {bounded(scope)}, 0.5], {source.name})", f"{copied} = {name}"]
        for holder in (name, copied):
            scope.add_array(Shaped(f"{holder}.sized", ("3",)))
            shared = Shaped(f"{holder}.unsized", source.extents)
            (scope.add_array if source in scope.mutable_arrays else scope.arrays.append)(shared)
        return lines
    options = [f"{source.name}.copy()"] + [source.name] * (source in scope.mutable_arrays)
    if helper := scope.helper("array result", repeats=repeats_of(source.extents[0])):
        options += [f"{helper}({source.name}, {leaf(scope)})"] * 2
    scope.add_array(Shaped(name, source.extents))
    return [f"{name} = {scope.pick(options)}"]


def _effect(scope):
    options = []
    if "print" in scope.effects and scope.cost <= 150:
        options += [[f'print("at", {integer(scope)}, {number(scope, 1)})']]
        options += [
            [f"if {condition(scope)}:", f'    print(f"value {{{number(scope, 0)}:.2f}} of {{{integer(scope)}}}")']
        ]
    if "raise" in scope.effects:
        text = scope.fresh("problem ")
        options += [[f'assert {bounded(scope)} < 0.993, "{text}"']]
        options += [[f"if {integer(scope)} == 16:", f'    raise ValueError("{text}")']]
    return options and scope.pick(options)


def _single_precision(scope):
    name = scope.fresh("s")
    lines = [f"{name}: float32 = {bounded(scope)}", f"{name} = 0.7 * {name} + sin({name})"]
    scope.floats.append(f"float({name})")
    return lines


def _reverse_call(scope):
    if not (helper := scope.helper("rev_diff")):
        return None
    first, second, count = scope.fresh("g"), scope.fresh("g"), scope.fresh("g")
    lines = [f"{first}: float", f"{second} = {leaf(scope)}", f"{count}: int"]
    arguments = [leaf(scope), first, leaf(scope), scope.pick([first, second]), small_integer(scope), count]
    lines.append(f"{helper}({', '.join(arguments)}, {bounded(scope)})")
    scope.floats += [f"tanh({first})", f"sin({second})"]
    return lines


def statement(scope):
    nesting = max(0, 1 - scope.depth / 4)
    everyday = scope.everyday
    return scope.weighted(
        [
            (4, new_float),
            (3, overwrite),
            (3, _store),
            (2, accumulate),
            (1, _integer),
            (1, _branch_that_changes_its_condition),
            (0.7, _assigned_in_both_arms),
            (1.5, _call_with_outs),
            (1, call_on_arrays),
            (1.2, _struct),
            (0.5, _small_array),
            (4 * nesting, _branch),
            (1 * nesting, _guarded_read),
            (3 * nesting, full_loop),
            (3 * nesting, _partial_loop),
            (2 * nesting, _divergent_while),
            (2 * nesting * everyday, _element_loop),
            (2.5 * everyday, _jump),
            (1.2 * everyday, _tuple_assignment),
            (1 * everyday, _another_array),
            (3, _effect),
            (2 * ("float32" in scope.features), _single_precision),
            (2, _reverse_call),
        ]
    )
