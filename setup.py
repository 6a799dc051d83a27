"""Builds the runtime's C extension. Everything else about the package is in pyproject.toml."""

from setuptools import setup

setup(cffi_modules=["adnb/runtime/native/extension.py:builder"])
