"""Runs C compilers side by side, and leaves no process or file behind."""

from __future__ import annotations

import os
import re
import selectors
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO
from weakref import WeakSet

from adnb.language.errors import BUG_ADVICE, InternalError, ToolchainError
from adnb.language.target import Translation
from adnb.runtime.library import ABI_HEADER
from adnb.toolchain.c_compiler import INSTALL_ADVICE, Toolchain

_OUTPUT = "artefact.so"
_EARLY_COMPILERS, _SHARE_CHARACTERS = 2, 20_000
_MOST_MESSAGE_CHARACTERS = 3000
# The magic numbers of ELF and Mach-O. Output that starts otherwise must not get into the cache.
_LIBRARY_MARKS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
# This does not match "fatal error", which means a full disk or a missing assembler rather than bad C.
_REJECTED_SOURCE = re.compile(r"^<stdin>:[\d:]+ (internal compiler )?error:", re.MULTILINE)

# Blocks `fork` while a pipe is opened or closed. The child would inherit the pipe, and we would never see its end of
# file.
_changing_pipes = threading.Lock()
_inputs: WeakSet[IO[bytes]] = WeakSet()


def _after_fork_in_child() -> None:
    """Drops the child's copies of the compilers' inputs, since each compiler waits for its input to close."""
    for pipe in _inputs:
        if not pipe.closed:
            nothing = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nothing, pipe.fileno())
            os.close(nothing)
    _changing_pipes.release()


os.register_at_fork(
    before=_changing_pipes.acquire, after_in_parent=_changing_pipes.release, after_in_child=_after_fork_in_child
)


@dataclass(eq=False)
class _Job:
    """One artefact: compilers that share its functions between them, and then the linker."""

    name: str
    folder: str
    cleanup: ExitStack
    processes: list[subprocess.Popen[bytes]] = field(default_factory=list)
    link: list[str] | None = None
    """The linker's command, until it is run."""
    then: Callable[[bytes], None] = lambda code: None


class Jobs:
    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._selector = selectors.PollSelector()
        self._cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.running: list[_Job] = []

    def start(
        self, name: str, translate: Callable[[], Translation], then: Callable[[Translation, bytes], None]
    ) -> Translation:
        """Waits for a free core first. `then` is given the shared library, from a later call of `start` or `wait`.

        A compiler takes as long to start as the passes take on a small function, so it starts first and waits.
        """
        while len(self.running) >= self._cores:
            self.wait(None)
        free = max(1, self._cores - sum(len(job.processes) for job in self.running))
        with _interrupts_deferred(), ExitStack() as cleanup:
            try:
                # A `TemporaryDirectory` would be removed by any forked child, as that exits.
                folder = tempfile.mkdtemp(prefix="adnb-")
            except OSError as error:
                raise ToolchainError(f"cannot build `{name}`: {error}\nSet TMPDIR to a folder with room.") from None
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            self.running.append(job := _Job(name, folder, cleanup.pop_all()))
        objects = [os.path.join(folder, f"{k}.o") for k in range(min(_EARLY_COMPILERS, free))]
        for path in objects:
            self._launch(job, self._toolchain.compile_command(path))
        translation = translate()
        wanted = min(free, sum(map(len, translation.functions)) // _SHARE_CHARACTERS)
        for k in range(len(objects), min(wanted, len(translation.functions))):
            objects.append(os.path.join(folder, f"{k}.o"))
            self._launch(job, self._toolchain.compile_command(objects[-1]))
        with open(ABI_HEADER) as header:
            common = header.read() + translation.declarations
        for process, functions in zip(job.processes, _partition(translation.functions, len(objects)), strict=True):
            _send(process, "\n\n".join([common, *functions] if functions else []))
        job.link = self._toolchain.link_command(objects, os.path.join(folder, _OUTPUT), translation.libraries)
        job.then = lambda code: then(translation, code)
        return translation

    def wait(self, seconds: float | None) -> None:
        """Waits until a compiler prints something or exits, for at most `seconds`."""
        for ready, _ in self._selector.select(seconds):
            job, process, messages = ready.data
            if message := os.read(ready.fd, 1 << 16):
                messages.extend(message)
                continue
            self._selector.unregister(ready.fileobj)
            if process.wait():
                raise self._failure(job, process.returncode, messages)
            job.processes.remove(process)
            if job.processes:
                continue
            if job.link:
                command, job.link = job.link, None
                _send(self._launch(job, command), "")
                continue
            with job.cleanup:
                code = self._library(job, messages)
            self.running.remove(job)
            job.then(code)

    def close(self) -> None:
        with ExitStack() as cleanup:
            for job in self.running:
                cleanup.push(job.cleanup)

    def _launch(self, job: _Job, command: list[str]) -> subprocess.Popen[bytes]:
        with _interrupts_deferred(), _changing_pipes:
            try:
                # Its own process group shields it from Jupyter's interrupt, which would look like a failure of the
                # compiler, and lets `_kill` reach its children. TMPDIR puts their temporary files in the folder that we
                # remove.
                process = subprocess.Popen(
                    command,
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    env=os.environ | {"TMPDIR": job.folder, "LC_ALL": "C"},
                    process_group=0,
                )
            except OSError as error:
                program = shlex.join(self._toolchain.program)
                raise ToolchainError(
                    f"cannot run the C compiler `{program}`: {error.strerror}\n{INSTALL_ADVICE}"
                ) from None
            job.cleanup.enter_context(process)
            job.cleanup.callback(_kill, process)
            job.processes.append(process)
            assert process.stdout and process.stdin
            _inputs.add(process.stdin)
            self._selector.register(process.stdout, selectors.EVENT_READ, (job, process, bytearray()))
        return process

    def _library(self, job: _Job, messages: bytes) -> bytes:
        with suppress(OSError), open(os.path.join(job.folder, _OUTPUT), "rb") as file:
            if (code := file.read()).startswith(_LIBRARY_MARKS):
                return code
        raise self._failure(job, 0, messages)

    def _failure(self, job: _Job, status: int, output: bytes) -> Exception:
        outcome = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        messages = output.decode(errors="replace").replace(job.folder + os.sep, "").strip()
        if _REJECTED_SOURCE.search(messages) and not self._toolchain.is_customised:
            return InternalError(
                f"the C compiler `{self._toolchain.program[-1]}` {self._toolchain.version} rejected the code that adnb "
                f"wrote for `{job.name}`\n{messages[:_MOST_MESSAGE_CHARACTERS]}\n{BUG_ADVICE}"
            )
        lines = [
            f"the C compiler `{shlex.join(self._toolchain.program)}` {outcome}, and did not build `{job.name}`",
            messages[:_MOST_MESSAGE_CHARACTERS],
            "If that is not about ADNB_CFLAGS or an `@extern` library, the compiler may be incomplete.",
            INSTALL_ADVICE,
        ]
        return ToolchainError("\n".join(filter(None, lines)))


def _partition(functions: Sequence[str], count: int) -> list[list[str]]:
    """Splits `functions` into `count` groups of about the same total length."""
    shares: list[list[str]] = [[] for _ in range(count)]
    for function in sorted(functions, key=len, reverse=True):
        min(shares, key=lambda share: sum(map(len, share))).append(function)
    return shares


def _send(process: subprocess.Popen[bytes], text: str) -> None:
    """Gives a process all of its input. The pipe has no buffer, so closing it never waits."""
    assert process.stdin
    rest = memoryview(text.encode())
    # If the compiler has already exited, `wait` reports its own message.
    with suppress(BrokenPipeError):
        while rest:
            rest = rest[process.stdin.write(rest) :]
    with _changing_pipes:
        process.stdin.close()


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Defers Ctrl-C, since an interrupt inside `Popen` would leak the process that it has started."""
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
