"""Every test runs away from the user's own cache, and those of the compiler with the verifier on."""

import os
import signal
import sys

import pytest

from adnb.runtime import caller
from adnb.runtime._native import lib
from tests.sizes import size


@pytest.fixture(scope="session", autouse=True)
def _test_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ADNB_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ADNB_VERIFY", "1")
        # A shell starts its background jobs deaf to Ctrl-C, which some tests press.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        yield


@pytest.fixture(autouse=True)
def _less_compiling(request, monkeypatch):
    """The quick tests leave out work that says nothing of their subject, and the long ones do it all."""
    folder = request.path.parent.name
    if size(folder != "incremental", False):
        # A small call also builds the general artefact, for later calls.
        monkeypatch.setattr(caller, "is_small", lambda shapes: False)
    if size(folder in ("library", "frontend", "solvers"), False):
        monkeypatch.setenv("ADNB_CFLAGS", f"{os.environ.get('ADNB_CFLAGS', '')} -O0")
    if size(folder in ("library", "solvers", "sparsity", "interop", "batch", "stored", "magics"), False):
        monkeypatch.setenv("ADNB_VERIFY", "")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache for one test, and for the processes that it starts."""
    folder = tmp_path / "cache"
    monkeypatch.setenv("ADNB_CACHE_DIR", str(folder))
    return folder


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
def threads(configure):
    """Even tiny loops go on threads, and three split the work unevenly."""
    configure(NUM_THREADS=3, THREAD_WORK=0)


@pytest.fixture
def shell(cache, tmp_path, monkeypatch):
    """An IPython shell in this process, with adnb loaded."""
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    from adnb.api.jit import workspaces

    # `%loma_report` would show the Python functions of other tests.
    workspaces.clear()
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    # A shell takes this over.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.display_formatter.active_types = ["text/plain", "text/html"]
    shell.run_line_magic("load_ext", "adnb")
    yield shell
    InteractiveShell.clear_instance()
