"""Generated C with gcc and clang, at each vector width, and under the address and undefined-behaviour sanitizers."""

import os
import shutil
import subprocess
import sys

import pytest

import adnb
from tests.reference.generator.programs import FEATURES, generate
from tests.sizes import size

COMPILERS = [name for name in ("gcc", "clang") if shutil.which(name)]
SANITIZE = "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-sanitize=function,pointer-overflow"

# Any CPU runs vectors of any width, as C spells them. libmvec has only those that the CPU has.
RUN = """
import itertools, os, sys
import adnb
from adnb.toolchain import machine
from adnb.language.target import Target
from tests.reference.comparison import compare
from tests.reference.generator.programs import FEATURES, NESTS, generate

width, start, count = map(int, sys.argv[1:])
del os.environ["LD_PRELOAD"]  # It is for this process. Under it a C compiler takes ten times as long.
real = machine.current_machine()
if real.target.vector_bytes != 8 * width:
    machine._machine = lambda *_: real._replace(target=Target(8 * width, False, frozenset()))
# Sanitized code is slow to compile, so the programs are short.
programs = (generate(seed, FEATURES) for seed in itertools.count(start))
short = itertools.islice((each for each in programs if each.source.count("\\n") <= 40), count)
for program in [*short, *(generate(seed, [NESTS]) for seed in range(start, start + count))]:
    outcome = compare(adnb, program, ("value", "grad"), lambda *_: None)
    assert outcome.failure is None, (program.seed, outcome.failure)
"""


def sanitizer_library(compiler):
    name = "libasan.so" if compiler == "gcc" else f"libclang_rt.asan-{os.uname().machine}.so"
    path = subprocess.run([compiler, f"-print-file-name={name}"], capture_output=True, text=True).stdout.strip()
    return path if os.path.isabs(path) else pytest.skip(f"{compiler} has no address sanitizer here")


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("width", size([2], [2, 4, 8]))
def test_random_programs_run_clean_under_the_sanitizers(compiler, width, cache):
    flags = f"{SANITIZE} -shared-libsan" if compiler == "clang" else SANITIZE.replace("function,", "")
    environment = {
        "CC": compiler,
        "ADNB_CFLAGS": flags,
        "LD_PRELOAD": sanitizer_library(compiler),
        "ASAN_OPTIONS": "detect_leaks=0",
        "ADNB_THREAD_WORK": "0",
    }
    start = 1000 * width + 500 * COMPILERS.index(compiler)
    command = [sys.executable, "-c", RUN, str(width), str(start), str(size(1, 25))]
    run = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-3000:]


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="these are x86 targets")
@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("target", ["x86-64", "x86-64-v3", "x86-64-v4"])
@pytest.mark.parametrize("precision", [32, 64])
def test_each_target_s_instructions_compile(compiler, target, precision, cache, tmp_path):
    path = tmp_path / "all.loma"
    width = f"float{precision}"
    path.write_text(f"""
def f(a: Array[{width}], b: Array[{width}]):
    for i in range(len(a)):
        if a[i] > 0.0:
            b[i] = sqrt(b[i]) * floor(a[i]) + ceil(a[i]) * exp(a[i])
""")
    environment = os.environ | {"CC": compiler, "ADNB_TARGET": target}
    run = subprocess.run([sys.executable, "-m", "adnb", "build", path], env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_the_same_source_gives_the_same_c():
    script = "import adnb, sys; print(adnb.grad(adnb.compile(sys.stdin.read()).f, wrt=eval(sys.argv[1])).show('c'))"
    program = generate(3, FEATURES)
    texts = {
        subprocess.run(
            [sys.executable, "-c", script, repr(program.wrt)],
            input=program.source,
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        for seed in "123"
    }
    assert len(texts) == 1


def test_text_stays_text(capsys):
    text = r"*/ \" ??/ %s %n {{}} \\ \0 é \U0001f600"
    adnb.compile(f'def f(é: float):\n    print("{text}", é)').f(1.5)
    assert capsys.readouterr().out == eval(f'"{text}"') + " 1.5\n"
