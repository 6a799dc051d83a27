"""What counts as a number and as an array, and how an argument is refused."""

from __future__ import annotations

import ctypes
import operator
import sys
from typing import Any

import numpy as np

from adnb.language.types import Scalar, Type
from adnb.runtime._native import ffi
from adnb.runtime.shapes import AnyArray, Number, dtype_of

BYREF: Any = type(ctypes.byref(ctypes.c_int()))
_POINTERS = (ctypes._Pointer, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_wchar_p, BYREF)
_KINDS = {"float": "fiub", "int": "iub", "bool": "iub"}
"""For each kind of scalar, the kinds of NumPy's that convert to it."""


class ArgumentError(Exception):
    """`Caller` raises this again as a `kind` that names the function and has no runtime frames in its traceback."""

    def __init__(self, kind: type[Exception], message: str) -> None:
        super().__init__(message)
        self.kind = kind


def mismatch(kind: type[Exception], place: str, wanted: Type | str, got: str, advice: str = "") -> ArgumentError:
    return ArgumentError(kind, f"`{place}` wants {wanted}, but got {got}{advice and f'; {advice}'}")


def description(value: object) -> str:
    if isinstance(value, np.ndarray):
        names = value.dtype.names
        elements = f"records ({', '.join(names)})" if names else "text" if value.dtype.kind in "SUT" else value.dtype
        return f"an array of {elements} with shape {value.shape}"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of length {len(value)}"
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an int of {value.bit_length()} bits"
    if isinstance(value, int | float | complex | np.number):
        return f"the {type(value).__name__} {value}"
    return "None" if value is None else f"an object of type {type(value).__name__}"


def rank_advice(rank: int, wanted: int) -> str:
    return f"the rank is wrong: it has {rank} {'axis' if rank == 1 else 'axes'}, not {wanted}" * (rank != wanted)


def as_number(value: Any, scalar: Scalar, place: str) -> Number:
    if type(value) is float and scalar.kind == "float":
        return value
    number = value
    if not isinstance(value, int | float):
        array = as_array(value, scalar, place)
        if array.ndim:
            raise mismatch(TypeError, place, scalar, description(array), rank_advice(array.ndim, 0))
        number = array.item() if array.dtype.kind in "fiubO" else None
    try:
        if scalar.kind == "float" and hasattr(number, "__float__"):
            return float(number)
        whole = operator.index(number)
    except TypeError:
        raise mismatch(TypeError, place, scalar, description(value)) from None
    except OverflowError:
        raise mismatch(ValueError, place, scalar, f"{description(value)}, which does not fit") from None
    lowest, highest = (0, 1) if scalar.kind == "bool" else (-(2 ** (scalar.bits - 1)), 2 ** (scalar.bits - 1) - 1)
    if not lowest <= whole <= highest:
        raise mismatch(ValueError, place, scalar, f"{description(whole)}, which does not fit")
    return bool(whole) if scalar.kind == "bool" else whole


def as_array(value: Any, wanted: Type, place: str) -> AnyArray:
    """A plain NumPy array, on the memory of `value` if it has any. Its dtype may be anything."""
    if type(value) is np.ndarray:
        return value
    if holds_pointers(type(value)) or isinstance(value, ffi.CData):
        raise mismatch(TypeError, place, wanted, "a pointer", "pass what it points to")
    # Look in `sys.modules`, because `np.ma` would import that slow module.
    if isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise mismatch(TypeError, place, wanted, "a masked array", "use `.filled()` or `.compressed()`")
    if isinstance(value, str | bytes):
        raise mismatch(TypeError, place, wanted, "text")
    try:
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        library, reason = type(value).__module__.partition(".")[0], str(error).partition("\n")[0]
        advice = f"wrap the function with `adnb.to_{library}`" if library in ("torch", "jax") else ""
        got = f"{description(value)} that NumPy cannot read ({reason})"
        raise mismatch(TypeError, place, wanted, got, advice) from None


def holds_pointers(kind: Any) -> bool:
    """Whether it is a class of ctypes pointers, or of arrays of them."""
    return holds_pointers(kind._type_) if issubclass(kind, ctypes.Array) else issubclass(kind, _POINTERS)


def converts(array: AnyArray, scalar: Scalar) -> bool:
    """Whether the array's kind of number converts to `scalar`. `check_fit` checks the range of its values."""
    return array.dtype.kind in _KINDS[scalar.kind] or array.size == 0 and array.dtype.kind == "f"


def out_of_range(array: AnyArray, dtype: np.dtype[Any]) -> int | None:
    """An int in `array` that `dtype` cannot hold, if there is one."""
    if dtype.kind == "f" or array.size == 0 or np.can_cast(array.dtype, dtype):
        return None
    lowest, highest = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return next((end for end in (int(array.min()), int(array.max())) if not lowest <= end <= highest), None)


def check_fit(array: AnyArray, scalar: Scalar, place: str) -> None:
    if (number := out_of_range(array, dtype_of(scalar))) is not None:
        raise mismatch(ValueError, place, f"elements of {scalar}", f"{number}, which does not fit")


def assign(target: AnyArray, values: AnyArray) -> None:
    """Copies with conversion. A float too large for its new width becomes infinite, as it does in compiled code."""
    if values.itemsize <= target.itemsize:
        target[...] = values
        return
    with np.errstate(over="ignore"):
        target[...] = values
