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
