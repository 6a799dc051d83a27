"""The primitives on Python's own objects, such as `len` and `isinstance`, and those that only the library uses."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    access,
    attributes,
    calls,
    cells,
    classes,
    comprehensions,
    containers,
    conversions,
    dtypes,
    elementwise,
    expressions,
    flow,
    iteration,
    joins,
    lists,
    names,
    ownership,
    statics,
    type_syntax,
)
from adnb.compiler.frontend.check.given import MANY
from adnb.compiler.frontend.shapes import (
    array_of,
    has_form,
    innermost,
    is_list,
    is_number,
    is_sequence,
    kind,
    lengths,
    rank,
)
from adnb.language.scopes import parameters_of
from adnb.language.types import Array, Scalar, Static, Tuple, Type, complex_of, is_complex, parts

if TYPE_CHECKING:
    from adnb.compiler.frontend.check.use import Use

DICTS = ("/core:Table", "/collections:defaultdict", "/collections:Counter")


def _len(use: Use) -> tree.Expr:
    scope, value = use.scope, use.value()
    if special := calls.special(scope, use.node, "__len__", value):
        return special
    if isinstance(value.type, Tuple) and (is_sequence(value.type) or value.type.form == "dict"):
        return statics.instead(value, conversions.literal(scope, use.node, len(value.type.items)))
    if isinstance(text := statics.python(value), str):
        return conversions.literal(scope, use.node, len(text))
    return access.length(scope, use.node, value if isinstance(value.type, Array) else use.array(value), scope.int)


def _sequence(use: Use) -> tree.Expr:
    """`tuple` and `list`. A tuple whose length is not known is a list."""
    scope, node, values = use.scope, use.node, use.arguments(0, 1)
    values = [containers.iterable(scope, value) for value in values]
    if values and isinstance(type := values[0].type, Array):
        if use.name == "list" and is_number(type.element):
            return tree.Intrinsic(replace(type, is_list=True), node, values, "copy")
        if type.length is None or type.length > 64:
            return comprehensions.collected(scope, node, iteration.elements(scope, values[0]))
    items = containers.iterated(scope, values[0], use.before) if values else []
    return containers.made(scope, node, items, "list" if use.name == "list" else "tuple")


def _dict(use: Use) -> tree.Expr:
    scope, entries = use.scope, {}
    for value in use.arguments(0, 1, tuple(use.keywords)):
        if isinstance(value.type, Tuple) and value.type.name == joins.TABLE and not use.keywords:
            return calls.library(scope, use.node, "core.dict_of_pairs", calls.special(scope, use.node, "items", value))  # type: ignore[arg-type]
        if isinstance(value.type, Array) and value.type.length is None and not use.keywords:
            return calls.library(scope, use.node, "core.dict_of_pairs", value)
        if has_form(value.type, "dict") or classes.method(scope, value, "keys"):
            entries = containers.entries_of(scope, value, use.before)
            continue
        for pair in containers.iterated(scope, value, use.before):
            if len(both := containers.iterated(scope, pair, use.before, 2)) != 2:
                raise scope.mistake(value.node, "`dict` needs pairs")
            entries[containers.key_of(scope, both[0])] = both[1]
    entries |= use.keywords
    return cells.boxed(scope, containers.made(scope, use.node, list(entries.values()), "dict", tuple(entries)))


def _slice(use: Use) -> tree.Expr:
    bounds, none = use.arguments(1, 3), statics.none(use.node)
    return containers.made(
        use.scope, use.node, [none, *bounds, none] if len(bounds) == 1 else [*bounds, none][:3], "slice"
    )


def _complex(use: Use) -> tree.Expr:
    scope, values = use.scope, use.arguments(1, 2 if use.name == "complex" else 1)
    type = type_syntax.scalar_named(scope.context, use.name)
    assert type is not None
    if len(values) == 1 and is_number(values[0].type):
        return conversions.as_number_of(scope, values[0], type)
    part = parts(type)[0]
    assert isinstance(part, Scalar)
    return tree.MakeStruct(type, use.node, [conversions.cast(scope, x, part) for x in use.numbers(2)])


def _pair(use: Use) -> tree.Expr:
    """Complex numbers from their parts. Arrays are not copied, so they have to be new, and of one shape."""
    scope, halves = use.scope, use.arguments(2)
    part, _ = conversions.promotion(
        [elementwise.element(scope, elementwise.numeric(scope, x, use.role)) for x in halves]
    )
    part = part if part.kind == "float" else scope.float
    if rank(halves[0].type) != rank(halves[1].type):
        raise scope.mistake(use.node, "the two parts need one shape")
    if not rank(halves[0].type):
        return tree.MakeStruct(complex_of(part), use.node, [conversions.cast(scope, half, part) for half in halves])
    shape = [x or y for x, y in zip(*(lengths(half.type) for half in halves), strict=True)]
    halves = [elementwise.as_elements(scope, half, part) for half in halves]
    return tree.Intrinsic(array_of(complex_of(part), shape), use.node, halves, "pair")


def _decided(use: Use, value: tree.Expr, holds: bool) -> tree.Expr:
    return statics.instead(value, conversions.literal(use.scope, use.node, holds))


def _isinstance(use: Use) -> tree.Expr:
    value, given = use.arguments(2)
    expressions.refuse_opaque(use.scope, value)
    wanted = given.type.items if isinstance(given.type, Tuple) else [given.type]
    return _decided(use, value, any([_is_a(use, value, each) for each in wanted]))  # noqa: C419


def _is_a(use: Use, value: tree.Expr, wanted: Type) -> bool:
    type = value.type
    if isinstance(wanted, Static) and wanted.kind == "class":
        owner = classes.class_of(use.scope, type)
        return owner is not None and wanted.value in classes.lineage(use.scope, owner)
    is_array, number = isinstance(type, Array) and not type.is_list, "complex" if is_complex(type) else kind(type)
    tests = {
        "bool": number == "bool",
        **dict.fromkeys(["int", "Integral"], number in ("int", "bool")),
        "integer": number == "int",
        **dict.fromkeys(["float", "floating"], number == "float"),
        **dict.fromkeys(["complex", "complexfloating"], number == "complex"),
        "Real": bool(kind(type)),
        **dict.fromkeys(["number", "Number", "generic"], bool(number)),
        "ndarray": is_array,
        "list": is_list(type),
        "tuple": has_form(type, "tuple", "named"),
        "Sequence": is_sequence(type),
        "Iterable": is_sequence(type) or is_array or has_form(type, "dict"),
        **dict.fromkeys(["dict", "Mapping"], has_form(type, "dict") or getattr(type, "name", "") in DICTS),
        "slice": has_form(type, "slice"),
        "str": isinstance(type, Static) and type.kind == "str",
        "Callable": calls.is_callable(use.scope, value),
        "object": True,
    }
    if isinstance(wanted, Static) and wanted.kind == "builtin":
        if (name := names.canonical(wanted.value)) in tests:
            return tests[name]
        if element := type_syntax.scalar_named(use.scope.context, name):
            return type == element
    raise use.scope.mistake(use.positional[1].node, f"`isinstance` cannot test for `{use.scope.show(wanted)}`")


def _text(use: Use, value: tree.Expr) -> str:
    if not isinstance(text := statics.python(value), str):
        raise use.scope.mistake(value.node, f"{use.spelled} needs text that is known at compile time")
    return text


def _attribute(use: Use) -> tree.Expr:
    """`hasattr` and `getattr`."""
    scope, (value, name, *default) = use.scope, use.arguments(2, 2 + (use.name == "getattr"))
    expressions.refuse_opaque(scope, value)
    text = _text(use, name)
    is_sized = text in ("__len__", "__iter__", "__getitem__") and (
        isinstance(value.type, Array) or is_sequence(value.type)
    )
    # A Python number has no `shape`, though it is given one here.
    is_plain = (is_number(value.type) or is_list(value.type)) and text in ("shape", "ndim", "size", "dtype")
    is_there = is_sized or (not is_plain and attributes.lookup(scope, use.node, value, text) is not None)
    if use.name == "hasattr":
        return _decided(use, value, is_there)
    return attributes.member(scope, use.node, value, text) if is_there or not default else default[0]


def _setattr(use: Use) -> tree.Expr:
    target, name, value = use.arguments(3)
    if not has_form(target.type, "object"):
        raise use.scope.mistake(target.node, f"`{use.scope.show(target.type)}` has no attributes to set")
    use.before += ownership.set_item(use.scope, use.node, target, _text(use, name), value)
    return statics.none(use.node)


def _super(use: Use) -> tree.Expr:
    scope = use.scope
    use.arguments(0, 2)
    first = parameters_of(scope.program.function_node(scope.name))[:1] if not scope.constant else []
    holding = scope.locals.get("__class__")
    owner = holding.type.value if holding and isinstance(holding.type, Static) else scope.name.partition(".")[0]
    if not first or scope.program.definitions[owner].kind != "class":
        raise scope.mistake(use.node, "`super()` belongs in a method")
    instance = flow.read(scope, scope.bindings[first[0].arg], use.node)
    return containers.made(
        scope, use.node, [tree.Known(Static("class", owner), use.node), instance], "object", (), "super"
    )


def _append(use: Use) -> tree.Expr:
    use.before += lists.append(use.scope, use.node, *use.arguments(2))
    return statics.none(use.node)


def _replace(use: Use) -> tree.Expr:
    """`core.replace(container, new)` changes a list or a dict as a whole."""
    target, value = use.arguments(2)
    shared = ownership.taken(use.scope, value) - ownership.WHOLE
    use.before += ownership.replaced(use.scope, use.node, containers.unsettled(target), value, shared)
    return statics.none(use.node)


def _members(use: Use) -> tree.Expr:
    """The attributes of an object or a named tuple, as a dict."""
    value = use.value()
    if not (isinstance(value.type, Tuple) and value.type.form in ("object", "named")):
        raise use.scope.mistake(
            value.node, f"this is `{use.scope.show(value.type)}`, which is not an instance of a class"
        )
    return containers.made(use.scope, use.node, containers.items(use.scope, value, use.before), "dict", value.type.keys)


def _with_members(use: Use) -> tree.Expr:
    """`core.with_members(model, dict)` is an instance of the model's class with those attributes."""
    model, given = use.arguments(2)
    entries = containers.entries_of(use.scope, given, use.before)
    assert isinstance(model.type, Tuple)
    made = containers.made(
        use.scope, use.node, list(entries.values()), model.type.form, tuple(entries), model.type.name
    )
    return cells.boxed(use.scope, made)


def _refuse(use: Use) -> tree.Expr:
    """`core.refuse(message, fix)` is a compile error at the user's call."""
    message, *fix = (_text(use, value) for value in use.arguments(1, 2))
    raise use.scope.mistake(use.node, message, "".join(fix))


def _text_method(use: Use) -> tree.Expr:
    known = [statics.python(value) for value in use.arguments(2, MANY)]
    if any(each is statics.VARIES for each in known):
        raise use.scope.mistake(use.node, "text can only be made of what is known at compile time")
    try:
        result = getattr(known[0], known[1])(*known[2:])
    except (TypeError, ValueError, LookupError) as error:
        raise use.scope.mistake(use.node, str(error)) from None
    if isinstance(result, bytes | dict):
        raise use.scope.mistake(use.node, "this gives neither text nor numbers")
    return statics.from_python(use.scope, use.node, result)


def _sorted_positions(use: Use) -> tree.Expr:
    """`core.sorted_positions(keys, reverse)` is a tuple if the keys are known at compile time, and otherwise None."""
    keys, reverse = map(statics.python, use.arguments(2))
    if keys is statics.VARIES or reverse is statics.VARIES:
        return statics.none(use.node)
    try:
        positions = sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)
    except TypeError as error:
        raise use.scope.mistake(use.node, str(error)) from None
    return statics.from_python(use.scope, use.node, tuple(positions))


def _type(use: Use) -> tree.Expr:
    if not classes.class_of(use.scope, use.value().type):
        raise use.scope.mistake(use.node, "`type` takes only an instance of a class", "test with `isinstance`")
    return attributes.member(use.scope, use.node, use.value(), "__class__")


def _endless(use: Use) -> tree.Expr:
    raise use.scope.mistake(use.node, f"{use.spelled} has no end, so only a `for` can run over it")


def _dtype(use: Use) -> tree.Expr:
    value = use.value()
    if (element := dtypes.named(use.scope, value)) is None:
        raise use.scope.mistake(value.node, "a `dtype` is a number type or a struct")
    return tree.Known(Static("dtype", innermost(element)), use.node)


RULES: dict[str, Callable[[Use], tree.Expr]] = {
    **dict.fromkeys(
        ["range", "prange", "enumerate", "zip", "reversed", "ndindex", "product_of"],
        lambda use: comprehensions.items_of(use),
    ),
    **dict.fromkeys(["tuple", "list"], _sequence),
    **dict.fromkeys(["complex", "complex64", "complex128"], _complex),
    **dict.fromkeys(["hasattr", "getattr"], _attribute),
    "len": _len,
    "dict": _dict,
    "slice": _slice,
    "isinstance": _isinstance,
    "setattr": _setattr,
    "callable": lambda use: _decided(use, use.value(), calls.is_callable(use.scope, use.value())),
    "super": _super,
    "type": _type,
    "count_from": _endless,
    "sorted_positions": _sorted_positions,
    "narrow_int": lambda use: statics.from_python(use.scope, use.node, dtypes.narrow_int(use.value().type)),
    "is_dtype": lambda use: _decided(use, use.value(), getattr(use.value().type, "kind", "") == "dtype"),
    "dtype": _dtype,
    "append": _append,
    "replace": _replace,
    "pair": _pair,
    "members": _members,
    "values_of": lambda use: containers.made(
        use.scope, use.node, containers.items(use.scope, use.value(), use.before), "tuple"
    ),
    "with_members": _with_members,
    "refuse": _refuse,
    "is_constant": lambda use: _decided(use, use.value(), isinstance(statics.type_of(use.scope, use.value()), Static)),
    "is_instance": lambda use: _decided(use, use.value(), has_form(use.value().type, "object", "named")),
    "text_method": _text_method,
}
