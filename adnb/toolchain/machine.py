"""The CPU and platform that code is built for, found without running a compiler."""

from __future__ import annotations

import ctypes
import os
import sys
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from adnb.cache.store import digest
from adnb.language.errors import ToolchainError
from adnb.language.target import Target

# What each level of the x86-64 ABI adds to the one before, as /proc/cpuinfo spells it.
_LEVELS = {
    "x86-64": "",
    "x86-64-v2": "cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3",
    "x86-64-v3": "abm avx avx2 bmi1 bmi2 f16c fma movbe xsave",
    "x86-64-v4": "avx512bw avx512cd avx512dq avx512f avx512vl",
}
_VECTOR_BYTES = {"x86-64-v3": 32, "x86-64-v4": 64}
_LIBMVEC_LETTER = {16: "b", 32: "d", 64: "e"}
_UNARY = "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log log10 log1p log2 sin sinh tan tanh"
_BINARY = "atan2 hypot pow"
_CPU_FIELDS = ("vendor_id", "cpu family", "model", "flags")
_MAC_FEATURE_LISTS = ("features", "extfeatures", "leaf7_features")
_MAC_SPELLINGS = {
    "avx1.0": "avx",
    "lahf": "lahf_lm",
    "lzcnt": "abm",
    "sse3": "pni",
    "sse4.1": "sse4_1",
    "sse4.2": "sse4_2",
}


class Machine(NamedTuple):
    target: Target
    flags: tuple[str, ...]
    cpu: str
    platform: str
    missing: tuple[str, ...]
    """The instructions that the target has and this CPU lacks. Such code can be built here, but not run."""


def current_machine() -> Machine:
    return _machine(os.environ.get("ADNB_TARGET") or "native", _cpu_description())


@cache
def _machine(chosen: str, description: tuple[tuple[str, str], ...]) -> Machine:
    system = os.uname()
    x86 = system.machine in ("x86_64", "amd64")
    if chosen != "native" and not (x86 and chosen in _LEVELS):
        choices = ", ".join(["native", *(_LEVELS if x86 else [])])
        raise ToolchainError(f"ADNB_TARGET is {chosen!r}; on this machine it can be one of: {choices}")
    platform = f"{sys.platform} {system.machine} {_c_library()}"
    if not x86:
        # The base instruction set has all the lanes that we use, and its code suits every CPU of the family.
        return Machine(Target(16, system.machine in ("aarch64", "arm64"), frozenset()), (), "any", platform, ())

    features = set(dict(description).get("flags", "").split())
    if not features and chosen == "native":
        chosen = "x86-64"
    level = chosen if chosen != "native" else [each for each in _LEVELS if _needs(each) <= features][-1]
    width = _VECTOR_BYTES.get(level, 16)
    target = Target(width, width > 16, _vector_maths(width))
    cpu = f"native {digest(repr(description))}" if chosen == "native" else chosen
    missing = tuple(sorted(_needs(level) - features)) if features else ()
    flags = (f"-march={chosen}", *[f"-DLIBMVEC_BYTES={width}"] * bool(target.vector_maths))
    return Machine(target, flags, cpu, f"{platform} {' '.join(sorted(target.vector_maths))}", missing)


def _needs(level: str) -> set[str]:
    return {feature for each, added in _LEVELS.items() if each <= level for feature in added.split()}


@cache
def _cpu_description() -> tuple[tuple[str, str], ...]:
    """The fields of /proc/cpuinfo for the first processor only, since the kernel is slow to list them all."""
    if sys.platform == "darwin":
        return _mac_description()
    fields = []
    with suppress(OSError), open("/proc/cpuinfo") as file:
        for line in file:
            if not line.strip():
                break
            name, _, value = line.partition(":")
            if name.strip() in _CPU_FIELDS:
                fields.append((name.strip(), value.strip()))
    return tuple(fields)


def _mac_description() -> tuple[tuple[str, str], ...]:
    """An Intel Mac's CPU, in the words of /proc/cpuinfo."""
    features = " ".join(_sysctl(f"machdep.cpu.{each}") for each in _MAC_FEATURE_LISTS).lower().split()
    flags = " ".join(_MAC_SPELLINGS.get(feature, feature) for feature in features)
    return ("model", _sysctl("machdep.cpu.brand_string")), ("flags", flags)


def _sysctl(name: str) -> str:
    """A text that macOS's kernel has under this name, or else an empty one."""
    text = ctypes.create_string_buffer(4096)
    size = ctypes.c_size_t(len(text))
    failed = ctypes.CDLL(None).sysctlbyname(name.encode(), text, ctypes.byref(size), None, ctypes.c_size_t(0))
    return "" if failed else text.value.decode(errors="replace")


def _c_library() -> str:
    try:
        return os.confstr("CS_GNU_LIBC_VERSION") or ""
    except (ValueError, OSError):
        return ""


def _vector_maths(width: int) -> frozenset[str]:
    """Also makes libmvec visible to all artefacts. A compiler's sysroot may have an older one, or none, to link to."""
    try:
        library = ctypes.CDLL("libmvec.so.1", ctypes.RTLD_GLOBAL)
    except OSError:
        return frozenset()
    return frozenset(
        name + suffix
        for names, arguments in ((_UNARY, "v"), (_BINARY, "vv"))
        for name in names.split()
        for suffix, size in (("", 8), ("f", 4))
        if hasattr(library, f"_ZGV{_LIBMVEC_LETTER[width]}N{width // size}{arguments}_{name}{suffix}")
    )
