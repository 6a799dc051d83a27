import os
import signal
import threading

import pytest

from adnb.runtime._native import lib


@pytest.fixture
def configure(monkeypatch):
    """Sets the runtime's environment variables for one test: `configure(NUM_THREADS=3)`."""

    def configure(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"ADNB_{name}", str(value))
        lib.adnb_forget_settings()

    yield configure
    lib.adnb_forget_settings()


@pytest.fixture
def press_ctrl_c_soon():
    """A process that a shell starts in the background ignores SIGINT, so the usual handler is set here."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    signal.signal(signal.SIGINT, before)
