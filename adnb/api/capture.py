"""Turns Python's functions, classes and globals into definitions, and notes what would make those stale.

A definition's `links` say what its names stand for:

    function    each global that it uses; and, if Python calls it directly, its free variables and `=x` for a default
                `@rule`, if it has a custom rule
    class       `method f`, `staticmethod f`, `classmethod f`, `property f`, `setter f`, `value x`;
                `cached `, if a property is; `default x`, `factory x` and
                `keyword x` for a field; and `base 00` and so on. Its `value` has the form and the fields of an instance
    module      each attribute that is used
    import      the empty name, for what it imports

Numbers among the globals are compiled in. Arrays are not: the code reads them where they lie.
"""

from __future__ import annotations

import ast
import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from enum import Enum, Flag
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from adnb import library
from adnb.api.foreign_objects import foreign_members, foreign_type
from adnb.api.library_paths import path_of
from adnb.api.python_source import NoSource, Syntax, syntax_of
from adnb.language.definitions import quoted_annotation, split
from adnb.language.layout import leaves
from adnb.language.names import RULES
from adnb.language.scopes import outer_names
from adnb.language.source import Definition, Kind, Source, Value
from adnb.language.types import Form, Static, Tuple, Type, definitions_in
from adnb.language.values import Role, Typer, opaque
from adnb.runtime.guards import Guards
from adnb.runtime.structs import Instance

_NO_SYNTAX = ast.parse("pass").body[0]
_MOST_DEFINITIONS = 5000
_TENSORS = ("torch", "jax", "jaxlib")
_NOT_FOLLOWED = ("__repr__", "__hash__", "__delattr__", "__getnewargs__", "__class_getitem__")
_OF_ORIGINALS = inspect.signature(lambda x, *args, **keywords: None)
"""For a function of NumPy's or SciPy's. The library's own has its defaults."""
_ANY = "*"
"""Stands for the name of an attribute that is worked out, as in `getattr(options, name)`."""


class Capture:
    """One reading of Python's objects. It is valid for as long as its `guards` hold."""

    def __init__(self, handle_type: Callable[[Capture, Any, Typer], Type | None], classes: dict[str, type]) -> None:
        self.guards = Guards()
        self.objects: dict[str, Any] = dict(classes)
        """The class behind each name."""
        self.handle_type = handle_type
        self._definitions: dict[str, Definition] = {}
        self._links: dict[str, dict[str, str]] = {}
        self._changed: dict[str, None] = {}
        self._names: dict[Hashable, str] = {id(cls): name for name, cls in classes.items()}
        self._alive: list[object] = []
        self._attributes: set[str] = set()
        """The names that follow a dot anywhere. The other attributes of a class or a module are not read."""
        self._waiting: dict[str, list[Callable[[], None]]] = {}

    def changes(self) -> list[Definition]:
        """The definitions that are new, or have new links, since this was last asked."""
        changed, self._changed = self._changed, {}
        definitions = (self._definitions[name] for name in changed)
        return [
            dataclasses.replace(x, links=dict(self._links[x.name])) if x.name in self._links else x for x in definitions
        ]

    def add(self, definition: Definition, links: dict[str, str] | None = None) -> None:
        self._definitions[definition.name], self._changed[definition.name] = definition, None
        if links is not None:
            self._links[definition.name] = links

    def has(self, name: str) -> bool:
        return name in self._definitions

    def _link(self, owner: str, name: str, target: str) -> None:
        self._links[owner][name], self._changed[owner] = target, None

    def new_name(self, key: Hashable, module: str, name: str, *alive: object) -> tuple[str, bool]:
        """The name of the definition for `key`, and whether it is new."""
        if key in self._names:
            return self._names[key], False
        plain = unique = f"{module.replace('.', '/')}:{name}" if module else name
        taken, count = set(self._names.values()), 1
        while unique in taken:
            unique = f"{plain}@{(count := count + 1)}"
        self._names[key] = unique
        self._alive += alive
        return unique, True

    def typer(self, role: Role, precision: int = 64, ints_as_floats: bool = False) -> Typer:
        return _Typer(self, role, precision, ints_as_floats)

    def definition_of(self, value: object, key: Hashable, module: str, name: str) -> str:
        """The definition that stands for a global."""
        if key in self._names:
            return self._names[key]
        found = self.typer("global").value(value)
        if isinstance(found.type, Static) and found.type.kind in ("function", "class", "module"):
            return str(found.type.value)
        unique, is_new = self.new_name(key, module, name, value)
        if is_new:
            self.synthetic(
                unique, "value", found, {each: each.partition(".")[0] for each in definitions_in(found.type)}
            )
        return unique

    def synthetic(self, name: str, kind: Kind, value: Value | None, links: dict[str, str]) -> None:
        self.add(Definition(name, kind, _NO_SYNTAX, Source(f"<{name}>", "pass"), is_python=True, value=value), links)

    def root(self, function: Any, name: str) -> None:
        """Defines `name` as a function that Python calls."""
        plain = isinstance(function, FunctionType) and not {"__wrapped__", RULES} & vars(function).keys()
        if not plain or path_of(function):
            self._forwarding(function, name)
            return
        syntax = syntax_of(function)
        self._function(function, syntax, name)
        for variable, value in (self.cells(function) | self.defaults(function)).items():
            self._link(name, variable, self.definition_of(value, (name, variable), name, variable.lstrip("=")))

    def _forwarding(self, function: Any, name: str) -> None:
        """A function with the signature of a method, a `partial` or the like, which only calls that."""
        is_original = path_of(function) or path_of(getattr(function, "__self__", None))
        signature = _OF_ORIGINALS if is_original else inspect.signature(function)
        parameters = [
            p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else None)
            for p in signature.parameters.values()
        ]
        forms: dict[object, str] = {
            inspect.Parameter.VAR_POSITIONAL: "*{0}",
            inspect.Parameter.KEYWORD_ONLY: "{0}={0}",
            inspect.Parameter.VAR_KEYWORD: "**{0}",
        }
        passed = ", ".join(forms.get(p.kind, "{0}").format(p.name) for p in parameters)
        label = name if name.isidentifier() else "call"
        source = Source(
            f"<call of {label}>", f"def {label}{inspect.Signature(parameters)}:\n    return _{label}({passed})\n"
        )
        self.add(dataclasses.replace(split(source)[0], name=name, is_python=True), {})
        self._link(name, f"_{label}", self.definition_of(function, (name, ""), name, label))
        for p in signature.parameters.values():
            if p.default is not p.empty:
                self._link(name, f"={p.name}", self.definition_of(p.default, (name, p.name), name, p.name))

    def function(self, function: FunctionType) -> str:
        """The definition of a function's code. Its closure and its defaults are part of its value."""
        syntax, key = syntax_of(function), (id(function.__code__), id(function.__globals__))
        name, is_new = self.new_name(
            key,
            function.__globals__.get("__name__") or "module",
            function.__code__.co_name,
            function.__code__,
            function.__globals__,
        )
        if is_new:
            self._function(function, syntax, name)
            self.guards.item(vars(function), RULES)
            for rule in vars(function).get(RULES, {}).values():
                self._link(name, "@rule", self.function(getattr(rule, "py_func", rule)))
        return name

    def _function(self, function: FunctionType, syntax: Syntax, name: str) -> None:
        self.guards.attribute(function, "__code__")
        self.add(Definition(name, "function", syntax.node, syntax.source, is_python=True), {})
        space, module = function.__globals__, function.__globals__.get("__name__") or "module"
        decorators = getattr(syntax.node, "decorator_list", [])
        used = [
            *outer_names(syntax.function),
            *(x.id for each in decorators for x in ast.walk(each) if isinstance(x, ast.Name)),
        ]
        hints = [
            each for each in _names_in_annotations(syntax.node) if each not in used and _is_about_types(space.get(each))
        ]
        for variable in [each for each in [*used, *hints] if each not in function.__code__.co_freevars]:
            self.guards.item(space, variable)
            if variable in space:
                self._link(name, variable, self.definition_of(space[variable], (id(space), variable), module, variable))
        self.note_attributes(ast.walk(syntax.node))

    def cells(self, function: FunctionType, watched: bool = True) -> dict[str, object]:
        found = {}
        cell: CellType
        for variable, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            if watched:
                self.guards.attribute(cell, "cell_contents")
            try:
                found[variable] = cell.cell_contents
            except ValueError:  # It has not been assigned yet.
                continue
        return found

    def defaults(self, function: FunctionType, watched: bool = True) -> dict[str, object]:
        if watched and (function.__defaults__ or function.__kwdefaults__):
            self.guards.attribute(function, "__defaults__")
            self.guards.attribute(function, "__kwdefaults__")
            self.guards.contents(function.__kwdefaults__ or {})
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        pairs = zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
        return {f"={name}": value for name, value in [*pairs, *(function.__kwdefaults__ or {}).items()]}

    def module(self, module: ModuleType) -> str:
        name, is_new = self.new_name(id(module), module.__name__, module.__name__.rpartition(".")[2], module)
        if is_new:
            self.synthetic(name, "module", None, {})
            self.guards.additions(module)
            for attribute in [each for each in vars(module) if not each.startswith("__")]:
                self._when_named(attribute, functools.partial(self._module_attribute, name, module, attribute))
        return name

    def _module_attribute(self, name: str, module: ModuleType, attribute: str) -> None:
        self.guards.item(space := vars(module), attribute)
        self._link(
            name, attribute, self.definition_of(space[attribute], (id(space), attribute), module.__name__, attribute)
        )

    def _when_named(self, attribute: str, read: Callable[[], None]) -> None:
        if attribute in self._attributes or _ANY in self._attributes:
            read()
        else:
            self._waiting.setdefault(attribute, []).append(read)

    def note_attributes(self, nodes: Iterable[ast.AST]) -> None:
        for name in filter(None, map(_attribute_named, nodes)):
            if name not in self._attributes:
                self._attributes.add(name)
                for each in list(self._waiting) if name == _ANY else [name]:
                    for read in self._waiting.pop(each, ()):
                        read()

    def class_(self, cls: type) -> str:
        name, is_new = self.new_name(id(cls), cls.__module__, cls.__name__, cls)
        if not is_new:
            return name
        self.objects[name] = cls
        form: Form = "named" if issubclass(cls, tuple) else "object"
        fields = list(getattr(cls, "_fields", ())) if form == "named" else []
        defaults: dict[str, tuple[str, object]] = {
            k: ("default", v) for k, v in getattr(cls, "_field_defaults", {}).items()
        }
        keywords: list[str] = []
        for field in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
            fields += [field.name] * field.init
            keywords += [field.name] * (field.kw_only is True)
            for kind, value in ("default", field.default), ("factory", field.default_factory):
                defaults |= {field.name: (kind, value)} if value is not dataclasses.MISSING else {}
        self.synthetic(name, "class", Value(Tuple((), form, tuple(fields))), {f"keyword {x}": name for x in keywords})
        for field_name, (kind, value) in defaults.items():
            self._link(
                name,
                f"{kind} {field_name}",
                self.definition_of(value, (id(cls), kind, field_name), name.replace(":", "/"), field_name),
            )
        for k, base in enumerate(base for base in cls.__mro__[1:] if not _is_foreign(base.__module__)):
            self._link(name, f"base {k:02}", self.class_(base))
        self.guards.additions(cls)
        for attribute in vars(cls):
            read = functools.partial(self._class_attribute, name, cls, attribute)
            if attribute.startswith("__") and attribute not in _NOT_FOLLOWED:
                read()
            else:
                self._when_named(attribute, read)
        return name

    def _class_attribute(self, name: str, owner: type, attribute: str) -> None:
        value: Any = getattr(owner, "__members__", {}).get(attribute, vars(owner)[attribute])
        if issubclass(owner, tuple) and attribute in ("_replace", "_asdict", *getattr(owner, "_fields", ())):
            return
        self.guards.item(vars(owner), attribute)
        kind = "method" if callable(value) and hasattr(value, "__get__") and not isinstance(value, type) else "value"
        if isinstance(value, staticmethod | classmethod):
            kind, value = type(value).__name__, value.__func__
        elif isinstance(value, property | functools.cached_property):
            accessors = {f"setter {attribute}": value.fset} if isinstance(value, property) else {"cached ": value.func}
            for link, function in accessors.items():
                if function:
                    self._link(name, link, self.definition_of(function, (id(owner), link), name, attribute))
            kind, value = "property", value.fget if isinstance(value, property) else value.func
        elif hasattr(type(value), "__set__") and not inspect.ismemberdescriptor(value) and attribute[:2] != "__":
            kind, value = "property", NotImplemented
        # Those that `dataclass`, `namedtuple` and `Enum` write are not the user's, and the checker has its own.
        code = getattr(inspect.unwrap(value), "__code__", None) if kind != "value" else None
        is_generated = code and (
            code.co_filename == "<string>" or _is_foreign(getattr(value, "__module__", None) or "_")
        )
        is_generated = is_generated and attribute.startswith("__")
        if not is_generated and not (attribute.startswith("__") and kind == "value"):
            target = self.definition_of(value, (id(owner), attribute), name.replace(":", "/"), attribute)
            self._link(name, f"{kind} {attribute}", target)

    @property
    def is_full(self) -> bool:
        return len(self._definitions) > _MOST_DEFINITIONS


def _attribute_named(node: ast.AST) -> str | None:
    match node:
        case ast.Attribute(attr=name) | ast.Constant(str(name)):
            return name if name != _ANY else None
        case ast.Call(ast.Name("getattr" | "hasattr"), [_, name, *_]) if not isinstance(name, ast.Constant):
            return _ANY
    return None


def _names_in_annotations(root: ast.AST) -> Iterator[str]:
    for node in ast.walk(root):
        for annotation in filter(None, [getattr(node, "annotation", None), getattr(node, "returns", None)]):
            for each in ast.walk(annotation):
                quoted = (
                    quoted_annotation(each.value)
                    if isinstance(each, ast.Constant) and isinstance(each.value, str)
                    else each
                )
                yield from (name.id for name in (ast.walk(quoted) if quoted else ()) if isinstance(name, ast.Name))


def _is_about_types(value: object) -> bool:
    return isinstance(value, int) or (value is not None and path_of(value) is not None)


def _is_foreign(module: str) -> bool:
    """Whether a module's Python code is not to be compiled."""
    package = module.partition(".")[0]
    is_big = package in (*_TENSORS, "pandas", "matplotlib", "sklearn", "xarray", "sympy", "astropy")
    origin = getattr(sys.modules.get(package), "__file__", None)
    is_standard = package in sys.stdlib_module_names and (
        origin is None or origin.startswith((sys.base_prefix, sys.prefix))
    )
    return library.is_package(package) or is_big or (is_standard and package != "__main__")


def members_of(value: Any) -> dict[str, object]:
    """The attributes of an instance."""
    if isinstance(value, MethodType) and _is_foreign(value.__func__.__module__):
        return {"func": _call_method, "args": (value.__self__, value.__name__), "keywords": {}}
    if members := foreign_members(value):
        return members
    if isinstance(value, MethodType):
        return {"func": value.__func__, "args": (value.__self__,), "keywords": {}}
    if isinstance(value, functools.partial):
        return {"func": value.func, "args": value.args, "keywords": value.keywords}
    if isinstance(value, np.vectorize):
        return {"pyfunc": value.pyfunc, "otypes": value.otypes and tuple(map(np.dtype, value.otypes))}
    if isinstance(value, tuple):
        return dict(zip(value._fields, value, strict=True))  # type: ignore[attr-defined]
    slots = [
        name for cls in type(value).__mro__ for name in vars(cls).get("__slots__", ()) if not name.startswith("__")
    ]
    return {name: getattr(value, name) for name in slots if hasattr(value, name)} | getattr(value, "__dict__", {})


def _call_method() -> None:
    """Stands for the library's `core.call_method`."""


def unwrapped(value: Any) -> Any:
    """The plain function behind one that adnb or Numba compiles, or that a cache remembers."""
    if type(value).__module__.startswith(("numba", "adnb")) or isinstance(
        getattr(value, "py_func", None), FunctionType
    ):
        if hasattr(value, "_dispatcher"):
            return np.vectorize(value._dispatcher.py_func)
        return getattr(value, "py_func", None) or value
    return value.__wrapped__ if isinstance(value, functools._lru_cache_wrapper) else value


class _Typer(Typer):
    def __init__(self, capture: Capture, role: Role, precision: int, ints_as_floats: bool) -> None:
        super().__init__(role, precision, ints_as_floats)
        self._capture, self._is_global = capture, role == "global"

    def watch(self, container: Any) -> None:
        if self._is_global:
            self._capture.guards.contents(container)

    def held(self, array: Any, dtype: np.dtype[Any]) -> Any:
        held = super().held(array, dtype)
        self._capture.guards.array(array, held)
        return held

    def other(self, value: Any) -> Type:
        capture, value = self._capture, unwrapped(value)
        if isinstance(value, Instance):
            return super().other(value) if self._is_global else type(value).__struct__
        if found := capture.handle_type(capture, value, self):
            return found
        if found := foreign_type(value, self, capture.guards if self._is_global else None):
            return found
        if isinstance(value, np.memmap) or (
            type(value).__module__.partition(".")[0] in _TENSORS and hasattr(value, "__array__")
        ):
            return self.type(np.asarray(value))
        if path := "core.call_method" if value is _call_method else path_of(value):
            return Static("builtin", path)
        if isinstance(value, MethodType | functools.partial):
            return self.record(members_of(value), "object", "/functools:partial")
        if isinstance(value, np.vectorize) and not (value.signature or value.excluded):
            return self.record(members_of(value), "object", "/numpy:vectorize")
        if isinstance(value, Enum) and not isinstance(value, Flag):
            members = {"_name_": value.name, "name": value.name, "value": value.value}
            constant = capture.typer("global").record(members, "object", capture.class_(type(value)))
            return super().other(value) if leaves(constant) else constant
        if isinstance(value, ModuleType):
            return (
                opaque(f"the module `{value.__name__}`")
                if _is_foreign(value.__name__)
                else Static("module", capture.module(value))
            )
        owner = value if isinstance(value, FunctionType | type) else type(value)
        module = value.__globals__.get("__name__", "") if isinstance(value, FunctionType) else owner.__module__
        is_ours = id(owner) in map(id, capture.objects.values()) or dataclasses.is_dataclass(owner)
        if isinstance(value, Flag):
            return super().other(value)
        if isinstance(value, SimpleNamespace):
            self.watch(vars(value))
            return self.record(vars(value), "object", "/core:Namespace")
        if (
            capture.is_full
            or (_is_foreign(module or "") and not is_ours)
            or isinstance(value, np.ndarray | dict | list)
        ):
            return opaque(f"`{module}.{owner.__name__}`") if owner is value else super().other(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return Static("class", capture.class_(value))
        if isinstance(value, tuple) and not hasattr(value, "_fields"):
            return super().other(value)
        members = members_of(value)
        if self._is_global and not isinstance(value, tuple):
            capture.guards.instance(value, members)
        return self.record(members, "named" if isinstance(value, tuple) else "object", capture.class_(type(value)))

    def _function(self, function: FunctionType) -> Type:
        capture = self._capture
        try:
            name = capture.function(function)
        except NoSource as reason:
            return opaque(str(reason))
        members = capture.cells(function, self._is_global) | capture.defaults(function, self._is_global)
        members = {key: value for key, value in members.items() if value is not function}
        return self.record(members, "closure", name) if members else Static("function", name)
