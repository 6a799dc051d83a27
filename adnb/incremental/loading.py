"""Loads machine code from a private copy of the bytes whose checksum was verified.

Mapping the cache's own file would crash the process when that file is truncated, or evicted over NFS. Each copy also
has its own table of links.
"""

from __future__ import annotations

import itertools
import os
import stat
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from adnb.cache.store import digest
from adnb.incremental.artefacts import Artefact
from adnb.language.errors import ToolchainError
from adnb.runtime.library import Library

_DESCRIPTORS = "/proc/self/fd"
_serial = itertools.count(1)
# macOS scans each new library file for about a tenth of a second, and remembers the verdict for that file.
_KEEPS_COPIES = sys.platform == "darwin"
_MOST_KEPT_COPIES = 8
_loads = Counter[str]()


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
    if _KEEPS_COPIES and (kept := _kept_copy(code)):
        yield kept
        return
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


def _kept_copy(code: bytes) -> str | None:
    """A file that every process uses for its nth load of `code`, in the temporary folder, which macOS tidies itself."""
    import tempfile

    _loads[name := digest(code)] += 1
    if _loads[name] > _MOST_KEPT_COPIES:
        return None
    with suppress(OSError):
        os.makedirs(folder := os.path.join(tempfile.gettempdir(), f"adnb-{os.getuid()}"), 0o700, exist_ok=True)
        status = os.lstat(folder)
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
            return None
        path = os.path.join(folder, f"{name}-{_loads[name]}.so")
        with suppress(OSError), open(path, "rb") as file:
            if file.read() == code:
                return path
        # Another process may be running the file that is there, so that is replaced and never written.
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as new:
            new.write(code)
        os.replace(new.name, path)
        return path
    return None
