"""The C functions that SciPy's Cython modules export. Each is in a capsule, whose name is the function's C type."""

from __future__ import annotations

import ctypes
import importlib
import re
from functools import cache
from typing import Any

from adnb.runtime._native import ffi

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def c_type(capsule: object) -> str:
    return str(_capsule_name(capsule).decode())


def address_in(capsule: object) -> Any:
    return ffi.cast("void *", _capsule_address(capsule, _capsule_name(capsule)))


@cache
def special_function(name: str, arity: int) -> Any:
    """The address of a function of `scipy.special` on doubles. One for several types has a capsule for each."""
    wanted = f"double ({'double, ' * arity}int __pyx_skip_dispatch)"
    for key, capsule in importlib.import_module("scipy.special.cython_special").__pyx_capi__.items():
        if re.fullmatch(rf"(__pyx_fuse[_\d]+)?{name}", key) and c_type(capsule) == wanted:
            return address_in(capsule)
    raise ImportError(f"adnb needs SciPy to export `{name}` as `{wanted}`, but this SciPy does not")
