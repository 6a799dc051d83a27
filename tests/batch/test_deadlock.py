"""A profiler, the garbage collector and new threads, as they meet in a Dask worker."""

import subprocess
import sys

CROWD = """
import gc, sys, threading, time
from adnb.batch import deadlock
deadlock.prevent()

def start_threads():
    for _ in range(300):
        thread = threading.Thread(target=time.sleep, args=(0.001,))
        thread.start()
        thread.join()

gc.callbacks.append(lambda phase, details: time.sleep(0))
gc.set_threshold(1)
starter = threading.Thread(target=start_threads)
starter.start()
samples = []
while starter.is_alive():
    samples.append(sys._current_frames())
print(gc.isenabled() and threading.get_ident() in samples[0])
"""


def test_a_profiler_cannot_stop_a_process_that_starts_threads():
    assert subprocess.check_output([sys.executable, "-c", CROWD], text=True, timeout=120) == "True\n"
