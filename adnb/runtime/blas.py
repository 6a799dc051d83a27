"""Finds SciPy's BLAS and LAPACK for the service `algebra`. SciPy is slow to import, so that waits until needed."""

from __future__ import annotations

import importlib
import os
import re
from functools import cache
from typing import Any

from adnb.runtime._native import lib
from adnb.runtime.capsules import address_in, c_type

# In the order of `routines` in native/blas.c. The letters are the result and then the parameters, which are all
# pointers: void, char, int, or a real of the routine's width.
_ROUTINES = (
    ("blas", "dot", "r iriri"),
    ("blas", "gemv", "v ciirririrri"),
    ("blas", "ger", "v iirririri"),
    ("blas", "gemm", "v cciiirririrri"),
    ("blas", "trsv", "v ccciriri"),
    ("blas", "trsm", "v cccciirriri"),
    ("lapack", "potrf", "v cirii"),
    ("lapack", "getrf", "v iiriii"),
)

# The functions that get and set the number of threads, in each BLAS that SciPy is built on.
_THREAD_CONTROLS = (
    ("scipy_openblas_get_num_threads", "scipy_openblas_set_num_threads"),
    ("openblas_get_num_threads", "openblas_set_num_threads"),
    ("MKL_Get_Max_Threads", "MKL_Set_Num_Threads"),
    ("flexiblas_get_num_threads", "flexiblas_set_num_threads"),
)


@cache
def load_blas() -> None:
    addresses = [_address(part, width + name, letters) for width in "sd" for part, name, letters in _ROUTINES]
    # A look-up in the wrapper also searches the libraries that it links to, and so never finds NumPy's own BLAS.
    wrapper = lib.dlopen(os.fsencode(_module("blas").__file__), lib.RTLD_NOW | lib.RTLD_LOCAL)
    for names in _THREAD_CONTROLS if wrapper else ():
        if all(controls := [lib.dlsym(wrapper, name.encode()) for name in names]):
            lib.adnb_control_blas(*controls)
            break
    lib.adnb_use_blas(addresses)


def _module(part: str) -> Any:
    return importlib.import_module(f"scipy.linalg.cython_{part}")


def _address(part: str, name: str, letters: str) -> Any:
    """Calling a function that takes wider ints would corrupt memory."""
    capsule = _module(part).__pyx_capi__[name]
    declared = c_type(capsule)
    types = {"v": "void", "c": "char", "i": "int", "r": "real"}
    result, parameters = letters.split()
    expected = f"{types[result]} ({', '.join(f'{types[letter]} *' for letter in parameters)})"
    if re.sub(rf"__pyx_t_\w+_{name[0]}\b", "real", declared) != expected:
        raise ImportError(f"adnb needs SciPy's {name} to be `{expected}`, but this SciPy has `{declared}`")
    return address_in(capsule)
