"""Where the cache is, how large it may grow, and which places can be trusted with code that we execute."""

from __future__ import annotations

import grp
import os
import pwd
import re
import stat
import sys

DEFAULT_SIZE = "2GB"
_PREFIXES = " KMGT"


def default_folder() -> str:
    if chosen := os.environ.get("ADNB_CACHE_DIR"):
        return chosen
    if sys.platform == "darwin":
        return "~/Library/Caches/adnb"
    # The XDG specification says to ignore a relative path.
    base = os.environ.get("XDG_CACHE_HOME", "")
    return os.path.join(base if os.path.isabs(base) else "~/.cache", "adnb")


def size_limit() -> int:
    """`ADNB_CACHE_SIZE` in bytes."""
    text = os.environ.get("ADNB_CACHE_SIZE") or DEFAULT_SIZE
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])(I?))?B?", text.strip().upper())
    if match is None:
        raise ValueError(f"ADNB_CACHE_SIZE must be a size such as 500MB, 2GB or 1GiB, not {text!r}")
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** _PREFIXES.index(prefix or " "))


def format_size(size: float) -> str:
    for prefix in _PREFIXES:
        if size < 1000 or prefix == _PREFIXES[-1]:
            break
        size /= 1000
    return f"{size:.3g} {prefix.strip()}B"


def others_can_write(status: os.stat_result) -> bool:
    """Whether an ordinary user other than this one can change a file or folder."""
    if status.st_uid not in (0, os.geteuid()) or status.st_mode & stat.S_IWOTH:
        return True
    return bool(status.st_mode & stat.S_IWGRP) and not _is_private_group(status.st_gid)


def _is_private_group(group_id: int) -> bool:
    """Whether a group has only this user. Many systems make one for each user, and new folders group-writable."""
    try:
        user, group = pwd.getpwuid(os.geteuid()), grp.getgrgid(group_id)
    except KeyError:
        return False
    return group_id == user.pw_gid and group.gr_name == user.pw_name and set(group.gr_mem) <= {user.pw_name}
