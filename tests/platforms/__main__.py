"""Installs adnb on other compilers, Pythons and libraries, and runs the main job and the cases on each.

    python -m tests.platforms [NAME ...]

It is for Linux on x86-64, and needs micromamba. The environments are kept in `.venv-platforms`.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
HOME = ROOT / ".venv-platforms"
CASES = ("test_cases.py", "platforms")
ALGEBRA = (*CASES, "runtime/test_algebra.py")
PYTHON = "python=3.13"


class Platform(NamedTuple):
    conda: tuple[str, ...] = ()
    """Packages from conda-forge. With none, it is a virtual environment of this Python."""
    pip: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    """They hold for the install too."""
    tests: tuple[str, ...] = CASES
    form: str = "folder"


PLATFORMS = {
    "conda-gcc": Platform((PYTHON, "c-compiler")),
    "glibc-2.17": Platform((PYTHON, "c-compiler", "sysroot_linux-64=2.17")),
    "clang-22-avx2": Platform((PYTHON, "clang=22"), variables=(("CC", "clang"), ("ADNB_TARGET", "x86-64-v3"))),
    "clang": Platform((PYTHON, "clang"), variables=(("CC", "clang"),)),
    "free-threaded": Platform(("python-freethreading=3.14",)),
    "openmp": Platform((PYTHON, "scipy", "libopenblas=*=*openmp*"), tests=ALGEBRA),
    # This version has only OpenMP's count of threads.
    "openmp-0.3.30": Platform((PYTHON, "scipy", "libopenblas=0.3.30=*openmp*"), tests=ALGEBRA),
    "colab": Platform(
        pip=("ipython==7.34.0", "ipykernel==6.17.1", "jupyter-client<8"),
        tests=(*CASES, "magics/test_magics.py", "magics/test_kernel.py"),
    ),
    "built-with-ofast": Platform(variables=(("CFLAGS", "-Ofast"),)),
    "wheel": Platform(tests=(), form="wheel"),
    "git": Platform(tests=(), form="git"),
}


def make_environment(prefix: Path, platform: Platform) -> None:
    if (prefix / "bin" / "pip").exists():
        return
    if platform.conda:
        channel = ["--override-channels", "-c", "conda-forge"]
        subprocess.run(["micromamba", "create", "-qy", "-p", prefix, *channel, "pip", *platform.conda], check=True)
    else:
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)


def check(name: str, scratch: Path) -> None:
    """All runs outside the checkout, so that it is the installed adnb that is tested. A git URL has only commits."""
    platform, prefix = PLATFORMS[name], HOME / name
    make_environment(prefix, platform)
    environment = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "CC")} | {
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "ADNB_CACHE_DIR": str(scratch / "cache"),
        "IPYTHONDIR": str(scratch / "ipython"),
        "JUPYTER_PREFER_ENV_PATH": "1",
        **dict(platform.variables),
    }

    def python(*words: str | Path) -> None:
        subprocess.run([prefix / "bin" / "python", *words], cwd=scratch, env=environment, check=True)

    source = scratch / "source"
    shutil.copytree(ROOT / "adnb", source / "adnb", ignore=shutil.ignore_patterns("__pycache__", "*.so"))
    for file in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / file, source)
    pip = ("-m", "pip", "--quiet", "--disable-pip-version-check")
    package: str | Path = source
    if platform.form == "wheel":
        python(*pip, "wheel", "--no-deps", source)
        [package] = scratch.glob("*.whl")
    elif platform.form == "git":
        # Older pips want a host.
        package = ROOT.as_uri().replace("file://", "git+file://localhost")
    python(*pip, "uninstall", "--yes", "--quiet", "adnb")
    python(*pip, "install", "--no-compile", package, *platform.pip, *["pytest", "threadpoolctl"] * bool(platform.tests))
    python(ROOT / "tests" / "platforms" / "main_job.py")
    if platform.tests:
        shutil.copytree(ROOT / "tests", scratch / "tests", ignore=shutil.ignore_patterns("__pycache__"))
        python("-m", "pytest", "-q", *(f"tests/{each}" for each in platform.tests))


def main(names: list[str]) -> int:
    if unknown := [name for name in names if name not in PLATFORMS]:
        sys.exit(f"there is no platform {unknown[0]}; they are {', '.join(PLATFORMS)}")
    if any(PLATFORMS[name].conda for name in names) and not shutil.which("micromamba"):
        sys.exit("this needs micromamba on the PATH")
    outcomes = {}
    for name in names:
        print(f"== {name}", flush=True)
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as scratch:
            try:
                check(name, Path(scratch))
                outcomes[name] = "passed"
            except subprocess.CalledProcessError:
                outcomes[name] = "FAILED"
        print(f"== {name} {outcomes[name]} in {time.monotonic() - start:.0f} s", flush=True)
    print(*(f"{name}: {outcome}" for name, outcome in outcomes.items()), sep="\n")
    return int("FAILED" in outcomes.values())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(PLATFORMS)))
