"""Two cores, of which another process keeps one busy. Linux only."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# It watches for its parent's end, so that a run which is killed leaves nothing spinning.
_SPIN = "import os, sys\nwhile os.getppid() == int(sys.argv[1]): sum(range(100_000))"


@contextmanager
def one_busy_core() -> Iterator[None]:
    """Holds this process, and those that it starts, to two cores: with a third, nothing would compete."""
    allowed = os.sched_getaffinity(0)
    cores = sorted(allowed)[:2]
    os.sched_setaffinity(0, cores)
    with subprocess.Popen([sys.executable, "-c", _SPIN, str(os.getpid())]) as spinner:
        try:
            os.sched_setaffinity(spinner.pid, cores[-1:])
            yield
        finally:
            spinner.kill()
            os.sched_setaffinity(0, allowed)
