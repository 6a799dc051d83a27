"""A SciPy with 64-bit ints, and an OpenBLAS on OpenMP."""

import threading
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info

import adnb
from tests.incremental.notebook import run_python
from tests.runtime.handwritten import build

PRODUCT = "def f(a: Array[Array[float]]) -> Array[Array[float]]:\n    return a @ a"
# NumPy's wheels bring a real BLAS with 64-bit ints.
WIDE_BLAS = next(Path(np.__file__).parents[1].glob("numpy.libs/libscipy_openblas64_*"), None)
needs_openmp = pytest.mark.skipif(
    not any(each.get("threading_layer") == "openmp" for each in threadpool_info()), reason="needs OpenBLAS on OpenMP"
)


def check(name, path):
    settings = {"ADNB_NUM_THREADS": "3", "ADNB_THREAD_WORK": "0", "ADNB_TILE_BYTES": "0", "OPENBLAS_NUM_THREADS": "1"}
    run_python(f"from tests.platforms.other_blas import {name}; {name}({str(path)!r})", **settings)


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    return build("blas", tmp_path_factory.mktemp("blas"), Path(__file__).with_name("openmp_blas.c"))


@pytest.mark.skipif(not WIDE_BLAS, reason="needs the BLAS of NumPy's wheel")
def test_a_blas_with_wide_ints_is_used():
    check("check_wide_ints", WIDE_BLAS)


def test_a_blas_of_unknown_types_is_done_without(stand_in):
    check("check_unknown_ints", stand_in)


def test_no_thread_starts_a_team_and_each_setting_is_put_back(stand_in):
    check("check_teams", stand_in)


@needs_openmp
def test_a_real_openblas_starts_no_team():
    code = f"""
        import os, adnb, numpy as np
        f = adnb.compile({PRODUCT!r}).f
        f(np.ones((40, 40)))
        before = len(os.listdir("/proc/self/task"))
        for _ in range(10):
            f(np.ones((900, 900)))
        print(len(os.listdir("/proc/self/task")) - before)
    """
    assert int(run_python(code, ADNB_NUM_THREADS="2", OMP_NUM_THREADS="2")) <= 1


@needs_openmp
def test_products_stay_right_beside_numpy_s_own():
    f, a = adnb.compile(PRODUCT).f, np.random.default_rng(0).integers(0, 9, (900, 900)).astype(float)
    expected, done, right = a @ a, threading.Event(), []

    def multiply():
        while not done.is_set():
            right.append(np.array_equal(a @ a, expected))

    (thread := threading.Thread(target=multiply)).start()
    try:
        right.extend(np.array_equal(f(a), expected) for _ in range(100))
    finally:
        done.set()
        thread.join()
    assert all(right)
