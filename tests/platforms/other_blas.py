"""Puts another BLAS in the place of SciPy's. That lasts, so each check here is run in a process of its own."""

import ctypes
import warnings
from types import SimpleNamespace

import numpy as np

import adnb
from adnb.runtime import blas

SOURCE = """
def f(a: Array[Array[float]], v: Array[float]) -> Array[float]:
    return solve(a, v) + cholesky(a @ a.T) @ v
"""
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
# A capsule does not copy its name.
names = []


def pretend(path, int_type, symbol):
    library, capsules = ctypes.CDLL(path), {}
    for width in "sd":
        types = {"v": "void", "c": "char", "i": int_type, "r": f"__pyx_t_5scipy_6linalg_11cython_blas_{width}"}
        for _, name, letters in blas._ROUTINES:
            result, parameters = letters.split()
            names.append(f"{types[result]} ({', '.join(types[each] + ' *' for each in parameters)})".encode())
            capsules[width + name] = new_capsule(library[symbol.format(width + name)], names[-1], None)
    blas._module = lambda part: SimpleNamespace(__file__=path, __pyx_capi__=capsules)
    return library


def check_numbers():
    random = np.random.default_rng(0)
    a, v = random.normal(size=(150, 150)), random.normal(size=150)
    expected = np.linalg.solve(a, v) + np.linalg.cholesky(a @ a.T) @ v
    np.testing.assert_allclose(adnb.compile(SOURCE).f(a, v), expected, rtol=1e-6)


def check_wide_ints(path):
    pretend(path, "int64_t", "scipy_{}_64_")
    warnings.simplefilter("error")
    check_numbers()


def check_unknown_ints(path):
    library = pretend(path, "short", "routine")
    with warnings.catch_warnings(record=True) as caught:
        check_numbers()
    assert "slower loops" in str(caught[0].message) and ctypes.c_int.in_dll(library, "routines").value == 0


def check_teams(path):
    library = pretend(path, "int", "routine")
    routines, teams, changes, explicit = (
        ctypes.c_int.in_dll(library, name)
        for name in ("routines", "teams", "changes", "blas_is_num_threads_set_explicitly")
    )
    f = adnb.compile(SOURCE).f
    for explicit.value in (0, 1):
        f(np.eye(150), np.ones(150))
        assert routines.value and not teams.value and changes.value == 2 * explicit.value
        assert library.omp_get_max_threads() == library.openblas_get_num_threads() == 4
