"""Reads and writes entries. Whatever goes wrong with the disk is a miss, or a write that did not happen.

An entry is one file, `FOLDER/adnb-v1/ab/ab12...ef`: a line with a checksum, a line with a label, then the bytes. The
checksum covers the key, so a file under the wrong name is as bad as a damaged one. There is no index.
"""

from __future__ import annotations

import hashlib
import os
import stat
import warnings
from contextlib import suppress
from typing import NamedTuple

from adnb.cache.settings import default_folder, others_can_write, size_limit

KEY_LENGTH = 40
# The cache is measured about this many times while it is being filled once: see `Store._is_due`.
_MEASUREMENTS = 50
# The folders that have been warned of. Python's own record of warnings is cleared with each cell of a notebook.
_unwritable: set[str] = set()


class Entry(NamedTuple):
    label: str
    data: bytes


def digest(data: str | bytes) -> str:
    """A key for `data`."""
    raw = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    return hashlib.sha256(raw).hexdigest()[:KEY_LENGTH]


class Store:
    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = os.path.abspath(os.path.expanduser(default_folder() if folder is None else folder))
        self.home = os.path.join(self.folder, "adnb-v1")
        """All that we write is in here, so `folder` may be one that holds other things."""
        self.limit = size_limit()
        self.trouble = ""
        """Why the last write did not happen."""

    def path(self, key: str) -> str:
        return os.path.join(self.home, key[:2], key)

    def unsafe_place(self, *inner: str) -> str | None:
        """The first of the cache's folders, and then of `inner`, that another user can write."""
        for place in (self.folder, self.home, *inner):
            with suppress(OSError):
                if others_can_write(os.stat(place)):
                    return place
        return None

    def read(self, key: str, touch: bool = True) -> Entry | None:
        path = self.path(key)
        if self.unsafe_place(os.path.dirname(path)):
            return None
        try:
            with open(path, "rb", opener=_open_without_waiting) as file:
                # Check the open file rather than its path, so that it cannot be swapped between the check and the read.
                status = os.fstat(file.fileno())
                if not stat.S_ISREG(status.st_mode) or others_can_write(status):
                    return None
                checksum, _, body = file.read().partition(b"\n")
        except OSError:
            return None
        if checksum != _checksum(key, body):
            return None
        if touch:
            # Eviction uses the modification time, because many file systems do not record access times.
            with suppress(OSError):
                os.utime(path)
        label, _, data = body.partition(b"\n")
        return Entry(label.decode(), data)

    def write(self, key: str, label: str, data: bytes) -> bool:
        """Publishes an entry by renaming, and says whether that worked. `label` is one line, for listings."""
        path = self.path(key)
        temporary = f"{path}.{os.urandom(8).hex()}.tmp"
        body = label.encode() + b"\n" + data
        checksum = _checksum(key, body)
        try:
            self.prepare(os.path.dirname(path))
            try:
                # No fsync: what a crash leaves half written fails its checksum.
                with open(temporary, "xb", opener=open_private) as file:
                    file.write(checksum + b"\n" + body)
                os.replace(temporary, path)
            except BaseException:
                with suppress(OSError):
                    os.unlink(temporary)
                raise
        except OSError as error:
            self.trouble = error.strerror or str(error)
            # A folder that others can write has a warning of its own.
            if self.folder not in _unwritable and not self.unsafe_place():
                _unwritable.add(self.folder)
                message = f"adnb cannot write its cache in {self.folder} ({self.trouble}), so new code is not kept"
                warnings.warn(f"{message}; set ADNB_CACHE_DIR to another folder", RuntimeWarning, stacklevel=1)
            return False
        if self._is_due(checksum, len(body)):
            from adnb.cache.upkeep import prune

            prune(self)
        return True

    def prepare(self, *inner: str) -> None:
        """Creates the cache's folders, private to this user, or raises `OSError`."""
        if place := self.unsafe_place(*inner):
            raise PermissionError(f"another user can write {place}")
        for place in (self.folder, self.home, *inner):
            os.makedirs(place, 0o700, exist_ok=True)

    def _is_due(self, checksum: bytes, size: int) -> bool:
        """Whether this write should measure the cache's size, and prune it.

        Measuring visits every entry, and writers would contend for a running total. So each write measures with a
        probability in proportion to its size, using its checksum as the random number.
        """
        return int(checksum[-12:], 16) / 2**48 * self.limit <= size * _MEASUREMENTS


def open_private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)


def _open_without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe would otherwise block."""
    return os.open(path, flags | os.O_NONBLOCK)


def _checksum(key: str, body: bytes) -> bytes:
    return b"adnb " + digest(key.encode() + body).encode()
