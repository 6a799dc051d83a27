"""Loads pickles of format 1, which name adnb's internal modules and classes as they were laid out then.

`pickle` finds a name by importing its module, which imports `adnb` first. That installs an import hook, which calls
`old_name` for each name that is no longer where it was. The stand-ins here turn the old data into that of format 2, so
they do not depend on where today's classes are.

A class that still has its old module and name is used as it is, and only the old fields are read from it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import adnb


def _load(kind: str, *data: object) -> Any:
    return adnb._unpickle(2, kind, *data)


def _function(sources: Any, expression: Any) -> Any:
    return _load("function", _bundle(sources), _spec(expression))


def _module(sources: Any, name: str, precision: int) -> Any:
    return _load("module", _bundle(sources), name, precision)


def _bundle(sources: Any) -> object:
    fields = ((vars(source), names) for source, names in sources)
    return tuple((old["name"], old["text"], old["precision"], names) for old, names in fields)


def _spec(expression: Any) -> object:
    if isinstance(expression, str):
        return expression
    if type(expression).__name__ == "Applied":
        of, functions = expression
        return "partial", _spec(of), tuple(map(_spec, functions))
    kind, of, *options = expression
    return "transform", kind, _spec(of), *options


def _type(old: Any) -> object:
    if isinstance(old, tuple):
        return "scalar", old[0], old[1]
    fields = vars(old)
    if type(old).__name__ == "Array":
        return "array", _type(fields["element"]), fields["length"]
    return "struct", fields["name"], tuple((name, _type(member)) for name, member in fields["members"])


def _struct_class(struct: Any) -> Any:
    return _load("struct", _type(struct))


def _instance(struct: Any, *members: object) -> Any:
    return _load("instance", _struct_class(struct), *members)


# These two were pickled inside a `functools.partial`, which calls them on each use.
def _struct_list(struct: Any, length: int, /, *items: object) -> Any:
    return _load("struct list", _struct_class(struct), length)(*items)


def _hessp(product: object, f: object, /, *arguments: object) -> Any:
    return _load("hessp", product, f)(*arguments)


def _map_floats(*arguments: Any) -> Any:
    """cloudpickle stored the bytecode of `unflatten`, which calls this."""
    from adnb.runtime.structs import map_floats

    return map_floats(*arguments)


def _wrapper(kind: str, *options: str) -> Callable[[dict[str, Any]], object]:
    return lambda old: _load(kind, old["_function"], old["_memory"], *(old[option] for option in options))


def _record(old: dict[str, Any]) -> Any:
    """Format 1 stored the request. Format 2 stores only the label that was computed from it."""
    request = vars(old["request"])
    source = recipe = vars(request["recipe"])
    while "of" in source:
        source = vars(source["of"])
    variants = {
        "ragged": source["ragged"],
        "aliased": request["aliased"],
        "guarded": request["guarded"],
        "recomputing": recipe.get("memory") == 0,
    }
    label = ", ".join([_spelling(request["recipe"]), *filter(variants.get, variants)])
    return _load("record", old["name"], old["key"], old["status"], old["reason"], old["seconds"], label)


def _spelling(recipe: object) -> str:
    """A frozen copy of the logic in incremental/labels.py, so that today's recipes are free to change."""
    kind, old = type(recipe).__name__, vars(recipe)
    if kind == "Written":
        return f"{old['name']}[{', '.join(map(_spelling, old['functions']))}]".removesuffix("[]")
    of = _spelling(old["of"])
    if kind == "Quiet":
        return f"{of} without prints"
    if kind != "Transform":
        sweep = "fwd" if kind == "Tangent" else "back" if old["backward"] else "rev"
        return f"{sweep}({of}, [{','.join(str(k) for k, active in enumerate(old['active']) if active)}])"
    wrt = old["wrt"][0] if old["single"] and old["wrt"] else old["wrt"]
    options = {"wrt": wrt, "has_aux": old["has_aux"], "memory": old["memory"]}
    return f"{old['kind']}({of}{''.join(f', {name}={value}' for name, value in options.items() if value)})"


def _report() -> type:
    return type(_load("report", ()))


def _fields(name: str) -> type:
    """A stand-in for a dataclass. pickle puts the fields into its `__dict__`."""
    return type(name, (), {})


def _items(name: str) -> type:
    """A stand-in for a named tuple."""
    methods = {"__new__": lambda cls, *items: tuple.__new__(cls, items), "__getnewargs__": lambda self: tuple(self)}
    return type(name, (tuple,), methods)


def _converted(convert: Callable[[dict[str, Any]], object]) -> type:
    """A stand-in for a class whose instances users hold.

    pickle creates an instance before it reads the state, and cannot replace it. So the instance changes its class.
    """

    def __setstate__(self: Any, state: dict[str, Any]) -> None:
        new = convert(state)
        vars(self).update(vars(new))
        self.__class__ = type(new)

    return type("Converted", (), {"__setstate__": __setstate__})


_Maker = Callable[[], Any]


def _public(names: str) -> dict[str, _Maker]:
    return {name: partial(getattr, adnb, name) for name in names.split()}


def _classes(stand_in: Callable[[str], type], names: str) -> dict[str, _Maker]:
    return {name: partial(stand_in, name) for name in names.split()}


# For each module of format 1, below `adnb`: what makes the object for each name. These keys must never be updated.
_NAMES: dict[str, dict[str, _Maker]] = {
    "build.report": {"Report": _report, "Record": lambda: _converted(_record)},
    "checking": _public("gradcheck"),
    "expressions": _classes(_items, "Derived Applied"),
    "functions": _public("Function") | {"_unpickled": lambda: _function},
    "interop": _public("hessp to_jax to_torch") | {"_vector_second": lambda: _hessp},
    "interop.with_jax": {"JaxWrapper": lambda: _converted(_wrapper("jax", "_result_like"))},
    "interop.with_torch": {"TorchWrapper": lambda: _converted(_wrapper("torch"))},
    "language.errors": _public("CompileError DerivativeWarning InternalError ToolchainError"),
    "language.recipes": _classes(_fields, "Request Written Transform Tangent Half Quiet"),
    "language.source": _classes(_fields, "Source"),
    "language.types": _classes(_fields, "Array Struct") | _classes(_items, "Scalar"),
    "modules": _public("Module compile load") | {"_unpickled": lambda: _module},
    "options": {"OptionError": lambda: ValueError},
    "runtime.caller": {"_Annotation": lambda: str},
    "runtime.structs": _public("flatten StructClass")
    | {
        "struct_class": lambda: _struct_class,
        "_rebuild": lambda: _instance,
        "_list_of": lambda: _struct_list,
        "_map_floats": lambda: _map_floats,
    },
    "transforms": _public("fwd_diff grad hessian hvp jacobian jvp rev_diff value_and_grad vjp"),
}


def old_name(module: str, name: str) -> Any:
    """What to load for a name that `module` had in format 1, or None if it had no such name."""
    make = _NAMES[module.removeprefix("adnb.")].get(name)
    found = make and make()
    if found and found.__module__ == __name__:
        # A `partial` keeps its stand-ins. If it is pickled again, they go by their old names, which stay valid.
        found.__module__, found.__qualname__ = module, name
    return found
