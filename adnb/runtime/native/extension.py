"""Describes the extension `adnb.runtime._native` to cffi. Only the installer runs this: see setup.py."""

from pathlib import Path

import numpy
from cffi import FFI

# setuptools wants paths relative to the project, which is where it runs.
HERE = Path("adnb/runtime/native")
# These undo any -Ofast or -ffast-math in CFLAGS. Linking with those makes the whole process flush subnormals.
IEEE = ["-O3", "-fno-fast-math", "-fno-unsafe-math-optimizations"]

builder = FFI()
builder.cdef("".join((HERE / name).read_text() for name in ("loader.h", "exported.h", "tools.h")))
builder.set_source(
    "adnb.runtime._native",
    "".join(f"#include <{header}>\n" for header in ("dlfcn.h", "abi.h", "native/exported.h", "native/tools.h")),
    sources=sorted(map(str, HERE.glob("*.c"))),
    depends=sorted(map(str, HERE.parent.rglob("*.h"))),
    include_dirs=[str(HERE.parent), numpy.get_include()],
    define_macros=[("_GNU_SOURCE", "1"), ("_CFFI_NO_LIMITED_API", "1")],
    extra_compile_args=["-std=gnu11", *IEEE, "-fvisibility=hidden", "-pthread"],
    extra_link_args=[*IEEE, "-pthread"],
    libraries=["dl"],
    py_limited_api=False,
)
