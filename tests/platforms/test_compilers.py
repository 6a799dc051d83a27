"""Linkers, sysroots, built-ins and flags unlike this machine's. A script around `cc` stands for each."""

import os
import shlex
import subprocess
import sys

import numpy as np
import pytest

import adnb
from adnb.compiler.backend.code import header
from adnb.runtime.library import ABI_HEADER
from adnb.toolchain import machine
from tests.incremental.notebook import script

pytestmark = pytest.mark.usefixtures("cache")

CC = os.environ.get("CC", "cc")
DOUBLE = "def f(x: float) -> float:\n    return 2 * x"
SINES = "def f(x: Array[float]) -> Array[float]:\n    return sin(x)"
HERE = machine.current_machine()


@pytest.mark.parametrize("rejected", ["-fuse-ld=gold", "-nostdlib", "-lmvec"])
def test_a_build_does_without_what_the_linker_rejects(monkeypatch, tmp_path, rejected):
    script(tmp_path / "ld.gold", "exit 1")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tmp_path}")
    body = f'case " $* " in *" {rejected} "*) exit 1;; esac\nexec {CC} "$@"'
    monkeypatch.setenv("CC", script(tmp_path / "picky-cc", body))
    x = np.linspace(0, 1, 200)
    assert adnb.compile(SINES).f(x) == pytest.approx(np.sin(x))


@pytest.mark.parametrize("variable", ["ADNB_CFLAGS", "CC"])
@pytest.mark.parametrize(
    "flag",
    ["-Ofast", "-ffast-math", "-ffinite-math-only", "-fassociative-math", "-ffp-contract=fast", "-mdaz-ftz", "-ftrapv"],
)
def test_flags_that_change_results_are_refused(monkeypatch, variable, flag):
    monkeypatch.setenv(variable, f"{CC if variable == 'CC' else '-g'} {flag}")
    with pytest.raises(adnb.ToolchainError, match=f"remove `{flag}` from .* {variable}"):
        adnb.compile(DOUBLE).f(1.0)


def test_their_opposites_are_accepted(monkeypatch):
    monkeypatch.setenv("ADNB_CFLAGS", "-O2 -fno-fast-math -ffp-contract=off")
    assert adnb.compile(DOUBLE).f(1.0) == 2


def test_fast_maths_from_a_script_is_refused_before_it_can_flush_subnormals(monkeypatch, tmp_path):
    monkeypatch.setenv("CC", script(tmp_path / "fast-cc", f'exec {CC} "$@" -ffast-math'))
    with pytest.raises(adnb.ToolchainError, match="IEEE"):
        adnb.compile(DOUBLE).f(1.0)
    assert sys.float_info.min / 2 > 0


@pytest.mark.skipif(HERE.target.vector_bytes == 16 or not HERE.target.vector_maths, reason="needs AVX2 and libmvec")
def test_a_flag_that_takes_away_the_registers_of_libmvec_is_refused(monkeypatch):
    monkeypatch.setenv("ADNB_CFLAGS", "-march=x86-64")
    with pytest.raises(adnb.ToolchainError, match="ADNB_TARGET"):
        adnb.compile(SINES).f(np.ones(200))


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="these are x86 targets")
@pytest.mark.parametrize(("level", "width"), [("x86-64-v3", 32), ("x86-64-v4", 64)])
def test_lanes_need_none_of_the_x86_built_ins(level, width):
    uses = "".join(
        f"""void use{bits}(wide{bits} x, mask{bits} m, f{bits} *p) {{
            x = fma{bits}(sqrt{bits}(x), floor{bits}(x), ceil{bits}(x)) + least{bits}(x, greatest{bits}(x, x));
            if (ANY(m)) {{ store{bits}(p, m, x + load{bits}(p, m)); }}
        }}"""
        for bits in (32, 64)
    )
    text = header("prelude.h") + header("lanes.h").replace("ia32_", "removed_") + uses
    text += "wide64 convert(wide64 x) { return float_from_int(int_from_float(x)); }"
    flags = [f"-march={level}", f"-DVECTOR_BYTES={width}", "-Werror=implicit-function-declaration", "-fsyntax-only"]
    subprocess.run([*shlex.split(CC), *flags, "-include", ABI_HEADER, "-x", "c", "-"], input=text.encode(), check=True)


def test_the_extension_leaves_subnormals_alone_whatever_cflags_built_it():
    assert sys.float_info.min / 2 > 0
