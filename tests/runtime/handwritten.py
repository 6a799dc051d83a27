"""Builds and calls the artefacts that are written in C by hand."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from adnb.language.signatures import Parameter, Signature
from adnb.language.target import CallAttributes
from adnb.language.types import F64, I64, Array
from adnb.runtime.caller import Caller
from adnb.runtime.library import ABI_HEADER, Library

PLAIN, FAILING, ENDLESS_WORKERS, RECURSIVE, NESTED, CHUNKS, EXHAUSTING = range(7)
SIGNATURE = Signature((Parameter("mode", I64), Parameter("n", I64), Parameter("a", Array(F64))), F64)


def build(entry: str, folder: Path, source: str | Path = "services.c") -> str:
    path = str(folder / f"{entry}.so")
    flags = ["-O1", "-shared", "-fPIC", f"-DENTRY={entry}", f"-I{os.path.dirname(ABI_HEADER)}"]
    subprocess.run([os.environ.get("CC", "cc"), *flags, Path(__file__).parent / source, "-o", path], check=True)
    return path


def load(path: str, recursive: bool = False) -> Library:
    return Library(path, CallAttributes((False, False, True), (False,) * 3, recursive))


@dataclass
class Fixed:
    """A binding whose one library serves every request."""

    code: Library
    name: str = "f"
    declared: Signature = SIGNATURE

    def signature(self, ragged=()):
        return self.declared

    source_signature = signature

    def scratch_axes(self, ragged):
        return ()

    def library(self, variant, small):
        return self.code

    def python_class(self, name):
        return None

    def locate(self, site):
        return __file__, 1, site.definition


def function(path: str, recursive: bool = False) -> Caller:
    return Caller(Fixed(load(path, recursive)))
