import os
import signal
import threading

import pytest


@pytest.fixture
def press_ctrl_c_soon():
    """A process that a shell starts in the background ignores SIGINT, so the usual handler is set here."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    signal.signal(signal.SIGINT, before)
