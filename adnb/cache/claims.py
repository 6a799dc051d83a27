"""Locks that stop several processes from building the same entry. They only save work: correctness needs none.

A claim is a `lockf` lock on one byte of one file. It dies with its process, children do not inherit it, and there is no
file for each key to clean up. Such locks belong to a process, so it must use one `Claims` at a time.
"""

from __future__ import annotations

import errno
import fcntl
import os
from contextlib import suppress

from adnb.cache.store import Store, open_private

LOCK_FILE = "lock"


class Claims:
    def __init__(self, store: Store) -> None:
        self._file: int | None = None
        with suppress(OSError):
            store.prepare()
            self._file = open_private(os.path.join(store.home, LOCK_FILE), os.O_RDWR | os.O_CREAT)

    def take(self, key: str) -> bool:
        """False if another process holds the claim. Where locks do not work, everyone gets it."""
        return self._set(key, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def release(self, key: str) -> None:
        self._set(key, fcntl.LOCK_UN)

    def close(self) -> None:
        """Releases every claim."""
        if self._file is not None:
            with suppress(OSError):
                os.close(self._file)
            self._file = None

    def _set(self, key: str, command: int) -> bool:
        try:
            if self._file is not None:
                # Seven digits keep the offset within 31 bits, which every version of NFS can lock.
                fcntl.lockf(self._file, command, 1, int(key[:7], 16))
        except OSError as error:
            return error.errno not in (errno.EACCES, errno.EAGAIN)
        return True
