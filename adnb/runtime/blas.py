"""Finds SciPy's BLAS and LAPACK for the service `algebra`. SciPy is slow to import, so that waits until needed."""

from __future__ import annotations

import importlib
import os
import re
import warnings
from functools import cache
from typing import Any

from adnb.runtime._native import ffi, lib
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

# What SciPy's ints may be, and their bits. A `long` has 64 on every system that adnb runs on.
_INTS = {"int": 32, "int32_t": 32, "int64_t": 64, "npy_int64": 64, "long": 64, "long long": 64}

# OpenBLAS's names have a prefix in SciPy's wheels, and may have a suffix if its ints are wide.
_OPENBLAS_SPELLINGS = ("scipy_{}", "{}", "scipy_{}64_", "{}64_", "{}_64")
_ON_OPENMP = 2
_NEVER = ffi.new("int *", 0)


@cache
def load_blas() -> None:
    wanted = [(_module(part), width + name, letters) for width in "sd" for part, name, letters in _ROUTINES]
    capsules = [(module.__pyx_capi__.get(name), name, letters) for module, name, letters in wanted]
    # Calling a function whose parameters are not these would corrupt memory.
    bits = next((bits for int_type, bits in _INTS.items() if all(_fits(*each, int_type) for each in capsules)), None)
    if bits is None:
        message = "adnb does not know the C types of this SciPy's BLAS, so large matrices take slower loops"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return
    # A look-up in the wrapper also searches the libraries that it links to, and so never finds NumPy's own BLAS.
    if wrapper := lib.dlopen(os.fsencode(_module("blas").__file__), lib.RTLD_NOW | lib.RTLD_LOCAL):
        _control_threads(wrapper)
    lib.adnb_use_blas([address_in(capsule) for capsule, _, _ in capsules], bits)


def _module(part: str) -> Any:
    return importlib.import_module(f"scipy.linalg.cython_{part}")


def _fits(capsule: object, name: str, letters: str, int_type: str) -> bool:
    types = {"v": "void", "c": "char", "i": int_type, "r": "real"}
    result, parameters = letters.split()
    expected = f"{types[result]} ({', '.join(f'{types[letter]} *' for letter in parameters)})"
    return capsule is not None and re.sub(rf"__pyx_t_\w+_{name[0]}\b", "real", c_type(capsule)) == expected


def _control_threads(wrapper: Any) -> None:
    """Tells native/blas_threads.c how to get and set the number of threads, in each BLAS that SciPy is built on."""
    if _symbol(wrapper, "flexiblas_set_num_threads"):
        _control(wrapper, "flexiblas_get_num_threads", "flexiblas_set_num_threads")
        # It has loaded the real BLAS itself, so what that links to cannot be found through the wrapper.
        if openmp := lib.dlopen(b"libgomp.so.1", lib.RTLD_NOW | lib.RTLD_NOLOAD):
            _control_openmp(openmp)
    elif spelling := next((x for x in _OPENBLAS_SPELLINGS if _symbol(wrapper, x.format("openblas_get_parallel"))), ""):
        _control_openblas(wrapper, spelling)
    else:
        _control(wrapper, "MKL_Get_Max_Threads", "MKL_Set_Num_Threads")


def _control_openblas(wrapper: Any, spelling: str) -> None:
    """On OpenMP, changing the process's setting frees buffers that other threads' routines may be using.

    So it is left alone where OpenMP's setting is enough. That is so in the versions that have `set_num_threads_local`,
    though 0.3.34 goes back to the process's setting once somebody has changed that.
    """
    parallel = ffi.cast("int (*)(void)", _symbol(wrapper, spelling.format("openblas_get_parallel")))
    is_obeyed = ffi.NULL
    is_on_openmp = parallel() == _ON_OPENMP and _control_openmp(wrapper)
    if is_on_openmp and _symbol(wrapper, spelling.format("openblas_set_num_threads_local")):
        is_obeyed = _symbol(wrapper, "blas_is_num_threads_set_explicitly") or _NEVER
    get, put = spelling.format("openblas_get_num_threads"), spelling.format("openblas_set_num_threads")
    _control(wrapper, get, put, is_obeyed)


def _control(library: Any, get: str, put: str, is_obeyed: Any = ffi.NULL) -> None:
    if all(controls := [_symbol(library, get), _symbol(library, put)]):
        lib.adnb_control_blas(*controls, is_obeyed)


def _control_openmp(library: Any) -> bool:
    if found := all(controls := [_symbol(library, "omp_get_max_threads"), _symbol(library, "omp_set_num_threads")]):
        lib.adnb_control_openmp(*controls)
    return found


def _symbol(library: Any, name: str) -> Any:
    return lib.dlsym(library, name.encode())
