"""Loads machine code from a private copy of the bytes whose checksum was verified.

Mapping the cache's own file would crash the process when that file is truncated, or evicted over NFS. Each copy also
has its own table of links.
"""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from adnb.incremental.artefacts import Artefact
from adnb.language.errors import ToolchainError
from adnb.runtime.library import Library

_DESCRIPTORS = "/proc/self/fd"
_serial = itertools.count(1)


def load(artefact: Artefact) -> Library:
    name = artefact.record.name
    if missing := artefact.machine.missing:
        raise ToolchainError(
            f"`{name}` was built for ADNB_TARGET={artefact.machine.cpu}, and this CPU lacks {', '.join(missing)}"
        )
    try:
        with _private_copy(artefact.code) as path:
            return Library(path, artefact.header.attributes)
    except OSError as error:
        # The loader starts with the path of the copy, which tells a user nothing.
        reason = str(error).partition(": ")[2] if str(error).startswith(_DESCRIPTORS) else error
        raise ToolchainError(f"cannot load the machine code of `{name}`: {reason}") from None


@contextmanager
def _private_copy(code: bytes) -> Iterator[str]:
    """Writes `code` to a path that this process has never loaded, since `dlopen` caches libraries by path."""
    serial = next(_serial)
    with ExitStack() as cleanup:
        file = None
        # An in-memory file works even if the disk is full or mounted `noexec`.
        if hasattr(os, "memfd_create") and os.path.isdir(_DESCRIPTORS):
            with suppress(OSError):
                file = cleanup.enter_context(open(os.memfd_create("adnb"), "wb"))
        if file is not None:
            # Descriptor numbers are reused, so the path is made unique by spelling the serial number in binary, with
            # the redundant components `/.` and `/`.
            detour = "".join("/." if bit == "1" else "/" for bit in f"{serial:b}")
            path = f"{_DESCRIPTORS}{detour}/{file.fileno()}"
        else:
            import tempfile

            path = os.path.join(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="adnb-")), f"{serial}.so")
            file = cleanup.enter_context(open(path, "wb"))
        file.write(code)
        file.flush()
        yield path
