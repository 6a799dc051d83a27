"""One artefact's machine code, loaded into the process."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Callable, Sequence
from typing import Any

from adnb.language.source import Site
from adnb.language.target import SPECIAL, TOOLS, CallAttributes
from adnb.runtime._native import ffi, lib

ABI_HEADER = os.path.join(os.path.dirname(__file__), "abi.h")


class Library:
    """A loaded artefact. It is unloaded once no handle, running call or linked library refers to it.

    `dlopen` caches libraries by path, so each one needs a path of its own.
    """

    def __init__(self, path: str, attributes: CallAttributes) -> None:
        self.attributes = attributes
        # A bare file name would be looked for among the system's libraries.
        handle = lib.dlopen(os.fsencode(os.path.join(os.curdir, path)), lib.RTLD_NOW | lib.RTLD_LOCAL)
        if not handle:
            raise OSError(os.fsdecode(ffi.string(lib.dlerror())))
        self._handle = ffi.gc(handle, lib.dlclose)
        self._artefact = ffi.cast("adnb_artefact *", lib.dlsym(handle, b"adnb_exported"))
        if not self._artefact:
            raise OSError(f"{path} is not an artefact of adnb's")
        self._callees: list[Library] = []
        self._bound: list[Any] = []

    @property
    def address(self) -> int:
        """The address of the entry point. Reading it loads BLAS if the function needs that."""
        if self.attributes.algebra:
            # Imported here, so that other programs do not wait for ctypes.
            from adnb.runtime.blas import load_blas

            load_blas()
        return int(ffi.cast("uintptr_t", self._artefact.functions[0]))

    def skipped(self) -> list[tuple[Site, str]]:
        """The loops that have gone without their fast versions in any call so far, here or in a callee, and why."""
        found = list[Any]()
        for library in self._with_callees():
            notes = ffi.cast("char **", lib.dlsym(library._handle, b"adnb_skipped"))
            texts = (ffi.string(notes[k]) for k in itertools.count() if notes[k]) if notes else ()
            found += map(json.loads, itertools.takewhile(bool, texts))
        return [(Site(note["definition"], note["node"]), note["reason"]) for note in found if note["definition"]]

    def globals(self) -> list[Any]:
        """The arrays of Python's that it or a callee reads where they lie."""
        return [array for library in self._with_callees() for array in library._bound]

    def _with_callees(self) -> list[Library]:
        libraries = [self]
        for library in libraries:
            libraries += [callee for callee in library._callees if callee not in libraries]
        return libraries

    def bind(self, array_at: Callable[[str, int], Any]) -> None:
        """Gives the code the addresses of `CallAttributes.bound`, and keeps the arrays among them alive."""
        for position, (name, number) in enumerate(self.attributes.bound):
            table = ffi.cast("void **", lib.dlsym(self._handle, b"adnb_bound"))
            if name.startswith(SPECIAL):
                from adnb.runtime.capsules import special_function

                table[position] = special_function(name.removeprefix(SPECIAL), number)
            elif name == TOOLS:
                table[position] = lib.adnb_tools_address()
            else:
                self._bound.append(array := array_at(name, number))
                table[position] = ffi.cast("void *", array.__array_interface__["data"][0])

    def link(self, callees: Sequence[Library]) -> None:
        """Fills the table of links, in the order of `Translation.links`."""
        self._callees += callees
        for position, callee in enumerate(callees):
            self._artefact.links[position] = callee._artefact
