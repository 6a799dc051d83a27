"""Works round a deadlock of Python 3.11, which later versions do not have.

`sys._current_frames` may start a garbage collection while it holds the lock on the list of threads. A thread that
starts or ends just then stops the whole process. Dask's profilers call it all the time, and each run starts threads.
"""

from __future__ import annotations

import gc
import sys
import threading
from types import FrameType

_current_frames = sys._current_frames
_one_caller = threading.RLock()


def prevent() -> None:
    if sys.version_info < (3, 12):
        sys._current_frames = _without_collecting


def _without_collecting() -> dict[int, FrameType]:
    with _one_caller:
        collecting = gc.isenabled()
        gc.disable()
        try:
            return _current_frames()
        finally:
            if collecting:
                gc.enable()
