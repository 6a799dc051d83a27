"""Runs C compilers side by side, and leaves no process or file behind."""

from __future__ import annotations

import os
import selectors
import shlex
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from adnb.build.toolchain import INSTALL_ADVICE, Toolchain
from adnb.language.errors import ToolchainError
from adnb.language.target import Translation
from adnb.runtime.library import ABI_HEADER

_SOURCE, _OUTPUT = "artefact.c", "artefact.so"
_MOST_MESSAGE_CHARACTERS = 3000
# How ELF and Mach-O files start. Anything else must not get into the cache.
_LIBRARY_MARKS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")

# A child that another thread forked during a launch would hold the compiler's pipe open, and we wait for that to close.
_launching = threading.Lock()
os.register_at_fork(before=_launching.acquire, after_in_parent=_launching.release, after_in_child=_launching.release)


class _Job(NamedTuple):
    name: str
    process: subprocess.Popen[bytes]
    folder: str
    messages: list[bytes]
    then: Callable[[bytes], None]
    cleanup: ExitStack


class Jobs:
    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._selector = selectors.PollSelector()
        self._cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.running: list[_Job] = []

    def start(self, name: str, translation: Translation, then: Callable[[bytes], None]) -> None:
        """Waits for a free core first. `then` is given the shared library, from a later call of `start` or `wait`."""
        while len(self.running) >= self._cores:
            self.wait(None)
        with _interrupts_deferred(), ExitStack() as cleanup:
            try:
                folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="adnb-", ignore_cleanup_errors=True))
                with open(ABI_HEADER, "rb") as header, open(os.path.join(folder, _SOURCE), "wb") as file:
                    file.write(header.read() + translation.c.encode())
            except OSError as error:
                raise ToolchainError(
                    f"cannot write C for `{name}`: {error}\nSet TMPDIR to a folder with room."
                ) from None
            with _launching:
                process = self._launch(folder, translation)
            cleanup.enter_context(process)
            cleanup.callback(_kill, process)
            assert process.stdout
            job = _Job(name, process, folder, [], then, cleanup.pop_all())
            self.running.append(job)
            self._selector.register(process.stdout, selectors.EVENT_READ, job)

    def wait(self, seconds: float | None) -> None:
        """Until some compiler has said something or ended, or for `seconds`."""
        for ready, _ in self._selector.select(seconds):
            job: _Job = ready.data
            if message := os.read(ready.fd, 1 << 16):
                job.messages.append(message)
                continue
            self._selector.unregister(ready.fileobj)
            with job.cleanup:
                code = self._result(job)
            self.running.remove(job)
            job.then(code)

    def close(self) -> None:
        with ExitStack() as cleanup:
            for job in self.running:
                cleanup.push(job.cleanup)

    def _launch(self, folder: str, translation: Translation) -> subprocess.Popen[bytes]:
        source, output = os.path.join(folder, _SOURCE), os.path.join(folder, _OUTPUT)
        try:
            # In a group of its own the compiler does not see Jupyter's interrupt, which would look like its failure,
            # and `_kill` reaches its children. TMPDIR puts what they leave where it is removed.
            return subprocess.Popen(
                self._toolchain.command(source, output, translation.libraries),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=os.environ | {"TMPDIR": folder},
                process_group=0,
            )
        except OSError as error:
            program = shlex.join(self._toolchain.program)
            raise ToolchainError(f"cannot run the C compiler `{program}`: {error.strerror}\n{INSTALL_ADVICE}") from None

    def _result(self, job: _Job) -> bytes:
        status = job.process.wait()
        if status == 0:
            with suppress(OSError), open(os.path.join(job.folder, _OUTPUT), "rb") as file:
                if (code := file.read()).startswith(_LIBRARY_MARKS):
                    return code
        outcome = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        messages = b"".join(job.messages).decode(errors="replace").replace(job.folder + os.sep, "").strip()
        lines = [
            f"the C compiler `{shlex.join(self._toolchain.program)}` {outcome}, and did not build `{job.name}`",
            messages[:_MOST_MESSAGE_CHARACTERS],
            "If that is not about ADNB_CFLAGS or an `@extern` library, the compiler may be incomplete.",
            INSTALL_ADVICE,
        ]
        raise ToolchainError("\n".join(filter(None, lines)))


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """An interrupt inside `Popen` would leave a process running that nobody knows of."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    caught = []
    signal.signal(signal.SIGINT, lambda *arguments: caught.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(*caught[0])
