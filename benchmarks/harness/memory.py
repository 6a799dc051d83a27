"""The peak resident memory of one call. Linux with glibc only."""

import ctypes
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness.processes import new_process
from benchmarks.harness.timing import Call

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@dataclass(frozen=True)
class Peak:
    total: int
    """The most bytes that the process held, Python and the arguments included."""
    added: int
    """How far that is above what it held just before the call."""


def peak_memory(prepare: Callable[[], Call]) -> Peak:
    """In a process that does nothing else. Build the code beforehand, or the compiler's memory counts too."""
    with new_process() as process:
        return process.submit(_measure, prepare).result()


def _measure(prepare: Callable[[], Call]) -> Peak:
    return peak_of(prepare())


def peak_of(call: Call) -> Peak:
    """In this process. What was freed is handed back first, and the peak so far is forgotten."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _status_bytes("VmRSS")
    call()
    # Not `getrusage`, whose peak starts at the parent's.
    peak = _status_bytes("VmHWM")
    return Peak(peak, peak - before)


def return_freed_memory() -> None:
    """From now on, and at a cost in speed. Otherwise a thread's heap keeps megabytes that `malloc_trim` leaves."""
    for setting in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
        ctypes.CDLL(None).mallopt(setting, 64 * 1024)


def _status_bytes(field: str) -> int:
    [kibibytes] = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024
