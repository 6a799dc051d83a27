"""A kernel in adnb's own environment, which never outlives the process that started it."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop, run_sync

from adnb.cache.store import Store
from adnb.incremental import ledger

# Kills the kernel's process group when its own input closes, which happens even if we die by SIGKILL. ipykernel's own
# parent poller needs the GIL, and leaves the kernel's children running.
_WATCHDOG = 'read _; kill -s KILL -- "-$1"; rm -rf -- "$2"'
# The path of a socket has room for about a hundred bytes.
_LONGEST_TEMPORARY_FOLDER = 70


@dataclass(frozen=True)
class Kernel:
    manager: AsyncKernelManager
    group: int
    """The process group of the kernel and of what it starts."""
    ledger: Path
    log: Path
    """The file with the kernel's output from outside any cell."""

    def signal(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.group, number)


class _Client(AsyncKernelClient):
    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Waits for the kernel's first message, with no time limit. Jupyter's own method then idles for 0.2 s more."""
        while await self.is_alive():
            self.kernel_info()
            with suppress(Empty):
                await self.iopub_channel.get_msg(timeout=0.5)
                return
        raise ChildProcessError("the kernel died as it started")


class _Manager(AsyncKernelManager):
    @property
    def kernel_spec(self) -> KernelSpec:
        """Starts this Python, since a registered kernel may belong to any environment."""
        command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return KernelSpec(argv=[*command, "--HistoryManager.hist_file=:memory:"], language="python")


@contextmanager
def starting_kernel(working_folder: str | None, variables: Mapping[str, str]) -> Iterator[Kernel]:
    """Starts a kernel without waiting for it to be ready, and kills its process group on exit."""
    short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_FOLDER
    with closing(ensure_event_loop()), ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="adnb-", dir=None if short else "/tmp")))
        events, log = folder / "ledger", folder / "log"
        events.touch()
        # Kernels that start together would race for TCP ports, and other users could listen to those.
        manager = _Manager(
            transport="ipc",
            ip=str(folder / "socket"),
            connection_file=str(folder / "kernel.json"),
            client_factory=_Client,
        )
        environment = _environment() | {**variables, ledger.PATH_VARIABLE: str(events)}
        with log.open("wb") as output:
            run_sync(manager.start_kernel)(cwd=working_folder, env=environment, stdout=output, stderr=output)
        process: subprocess.Popen[bytes] = manager.provisioner.process  # type: ignore[union-attr]
        cleanup.callback(run_sync(manager.cleanup_resources))
        cleanup.callback(process.wait)
        watchdog = ["/bin/sh", "-c", _WATCHDOG, "adnb", str(process.pid), str(folder)]
        quiet = subprocess.DEVNULL
        cleanup.enter_context(
            subprocess.Popen(watchdog, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
        )
        yield Kernel(manager, process.pid, events, log)


def _environment() -> dict[str, str]:
    """The kernel's environment: ours, with relative paths made absolute, and with `adnb` on the PATH for `!adnb`."""
    environment = os.environ | {"ADNB_CACHE_DIR": Store().folder}
    if places := environment.get("PYTHONPATH"):
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, places.split(os.pathsep)))
    if (commands := sysconfig.get_path("scripts")) not in os.get_exec_path():
        environment["PATH"] = os.pathsep.join([commands, *os.get_exec_path()])
    return environment
