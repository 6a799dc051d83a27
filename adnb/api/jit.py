"""`adnb.jit`: an ordinary Python function, through the same compiler and cache as a `%%loma` cell."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from functools import lru_cache
from types import FunctionType, MethodType
from typing import Any

from adnb.api.capture import unwrapped
from adnb.api.handle_specs import from_plain, to_plain
from adnb.api.handles import Function
from adnb.api.python_link import PythonLink
from adnb.api.python_source import NoSource, carried, text_of
from adnb.incremental.workspace import Workspace, current_scope
from adnb.language.pickling import Reduction, public, reduction

workspaces: weakref.WeakKeyDictionary[Workspace, None] = weakref.WeakKeyDictionary()
"""Those of the Python functions that are in use, in order, for `%loma_report`."""


class JitFunction(Function):
    """It stands for its Python function in every way that it can."""

    __doc__ = vars(Function)["__doc__"]

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        if getattr(sys.modules.get(self.__module__), self.__qualname__, None) is self and self.__module__ != "__main__":
            return self.__qualname__
        return super().__reduce__()


@public
def jit(f: Callable[..., Any]) -> Function:
    """Compiles a Python function for each kind of arguments that it is called with.

    Its helpers need no decorator. It follows changes to them and to the globals that they use.
    """
    if isinstance(f, Function):
        return f
    f = unwrapped(f)
    if not callable(f) or isinstance(f, type):
        raise TypeError(f"jit needs a function, not {type(f).__name__}")
    try:
        plain = f.__func__ if isinstance(f, MethodType) else f
        if isinstance(plain, FunctionType):
            text_of(plain)
    except NoSource as reason:
        raise TypeError(f"adnb cannot compile {reason}; put it in a file or a notebook cell") from None
    name = getattr(f, "__name__", None) or getattr(getattr(f, "func", f), "__name__", type(f).__name__)
    name = name if name.isidentifier() or name == "<lambda>" else "function"
    workspace = Workspace(scope=f"{current_scope()}:{getattr(f, '__module__', '')}.{getattr(f, '__qualname__', name)}")
    workspace.link = PythonLink(workspace, (f, name))
    workspaces[workspace] = None
    function = JitFunction(workspace, name)
    function.py_func = f
    vars(function).update(__module__=getattr(f, "__module__", None), __qualname__=getattr(f, "__qualname__", name))
    return function


def implied(f: Callable[..., Any]) -> Function:
    """The function behind `grad(f)`. A loop that asks for that anew each time should not read the source anew."""
    return _remembered(f) if isinstance(f, FunctionType) else jit(f)


_remembered = lru_cache(maxsize=8)(jit)


def reduce(function: Function, root: Callable[..., Any]) -> Reduction:
    """A function is stored as Python stores it: by its name, or with cloudpickle by its code."""
    found = getattr(sys.modules.get(getattr(root, "__module__", "")), getattr(root, "__qualname__", ""), None)
    is_decorated = isinstance(found, Function) and found is not function and found.py_func is root
    function.resolved()
    definitions = function.workspace.revision.graph.definitions.values()
    texts = tuple(dict.fromkeys(each.source.text for each in definitions if each.kind == "function" and each.is_python))
    stored = found if is_decorated and root.__module__ != "__main__" else root
    return reduction("jit", stored, texts, to_plain(function.spec))


def restore_jit(root: Callable[..., Any], texts: tuple[str, ...], spec: object) -> Function:
    carried.update(dict.fromkeys(texts))
    function = implied(root)
    return function if isinstance(spec, str) else Function(function.workspace, from_plain(spec))
