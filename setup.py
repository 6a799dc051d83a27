"""Builds the runtime's C extension. Everything else about the package is in pyproject.toml."""

import os
import sys

from setuptools import setup

if os.name != "posix" or sys.maxsize < 2**32 or sys.byteorder != "little":
    sys.exit("adnb needs Linux or macOS on a 64-bit, little-endian CPU. On Windows, install it under WSL.")

setup(cffi_modules=["adnb/runtime/native/extension.py:builder"])
