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
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO
from weakref import WeakSet

from adnb.language.errors import BUG_ADVICE, InternalError, ToolchainError
from adnb.runtime.library import ABI_HEADER
from adnb.toolchain.c_compiler import INSTALL_ADVICE, Toolchain

Process = subprocess.Popen[bytes]

_OUTPUT = "artefact.so"
_EARLY_COMPILERS = 2
_MOST_MESSAGE_CHARACTERS = 3000
# The magic numbers of ELF and Mach-O. Output that starts otherwise must not get into the cache.
_LIBRARY_MARKS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
# This does not match "fatal error", which means a full disk or a missing assembler rather than bad C.
_REJECTED_SOURCE = re.compile(r"^<stdin>:[\d:]+ (internal compiler )?error:", re.MULTILINE)
# The headers refuse flags with an `#error` that starts so.
_REFUSED_FLAGS = re.compile(r'error: (?:#error )?"(adnb needs .*)"')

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
class Job:
    """One artefact: compilers that share its C between them, and then the linker."""

    name: str
    folder: str
    cleanup: ExitStack
    processes: list[Process] = field(default_factory=list)
    early: dict[str, Process] = field(default_factory=dict)
    """The compilers that wait for their input, by the object file that each will write."""
    objects: list[str] = field(default_factory=list)
    links: list[list[str]] = field(default_factory=list)
    """The linker's commands that have not been tried."""
    link_started: float = 0.0
    then: Callable[[bytes], None] = lambda code: None
    """It is given the shared library, while the folder is still there."""

    def new_object(self) -> str:
        self.objects.append(os.path.join(self.folder, f"{len(self.objects)}.o"))
        return self.objects[-1]


class Jobs:
    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._selector = selectors.PollSelector()
        self.cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.running: list[Job] = []

    @property
    def busy(self) -> int:
        """How many compilers are at work."""
        return sum(sum(each.poll() is None for each in job.processes) - len(job.early) for job in self.running)

    def open(self, name: str) -> Job:
        """Waits for a free core first.

        A compiler takes as long to start as the passes take on a small function, so the first ones start now and wait.
        """
        while len(self.running) >= self.cores:
            self.wait(None)
        with _interrupts_deferred(), ExitStack() as cleanup:
            # A `TemporaryDirectory` would be removed by any forked child, as that exits.
            with _needing_room(name):
                folder = tempfile.mkdtemp(prefix="adnb-")
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            self.running.append(job := Job(name, folder, cleanup.pop_all()))
        for _ in range(_EARLY_COMPILERS):
            path = job.new_object()
            job.early[path] = self._launch(job, self._toolchain.compile_command(path), subprocess.PIPE)
        return job

    def compile(self, job: Job, text: str, optimise: bool = True) -> str:
        """Starts to compile C that follows runtime/abi.h, and returns the path of its object file."""
        with open(ABI_HEADER) as header:
            text = header.read() + text
        if optimise and job.early:
            path, process = job.early.popitem()
            _send(process, text)
            return path
        # Writing to a pipe would wait for the compiler to start.
        with _needing_room(job.name), open(f"{(path := job.new_object())}.c", "w+") as source:
            source.write(text)
            source.seek(0)
            self._launch(job, self._toolchain.compile_command(path, optimise), source.fileno())
        return path

    def add_object(self, job: Job, code: bytes) -> None:
        with _needing_room(job.name), open(job.new_object(), "wb") as file:
            file.write(code)

    def link(self, job: Job, libraries: Sequence[str], then: Callable[[bytes], None]) -> None:
        """`then` is given the shared library, from a later call of `open` or `wait`."""
        while job.early:
            path, process = job.early.popitem()
            job.objects.remove(path)
            self._retire(job, process)
            _kill(process)
        job.links = self._toolchain.link_commands(job.objects, os.path.join(job.folder, _OUTPUT), libraries)
        job.then = then

    def wait(self, seconds: float | None) -> None:
        """Waits until a compiler prints something or exits, for at most `seconds`."""
        for ready, _ in self._selector.select(seconds):
            job, process, messages = ready.data
            if message := os.read(ready.fd, 1 << 16):
                messages.extend(message)
                continue
            self._retire(job, process)
            failed, was_linker = process.wait() != 0, job.link_started > 0
            if failed and not (was_linker and job.links):
                raise self._failure(job, process.returncode, messages)
            if job.processes:
                continue
            if job.links and (failed or not was_linker):
                job.link_started = job.link_started or time.perf_counter()
                self._launch(job, job.links.pop(0), subprocess.DEVNULL)
                continue
            with job.cleanup:
                self.running.remove(job)
                job.then(self._library(job, messages))

    def close(self) -> None:
        with ExitStack() as cleanup:
            for job in self.running:
                cleanup.push(job.cleanup)

    def _retire(self, job: Job, process: Process) -> None:
        assert process.stdout
        self._selector.unregister(process.stdout)
        job.processes.remove(process)

    def _launch(self, job: Job, command: list[str], stdin: int) -> Process:
        with _interrupts_deferred(), _changing_pipes:
            try:
                # Its own process group shields it from Jupyter's interrupt, which would look like a failure of the
                # compiler, and lets `_kill` reach its children. TMPDIR puts their temporary files in the folder that we
                # remove.
                process = subprocess.Popen(
                    command,
                    bufsize=0,
                    stdin=stdin,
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
            assert process.stdout
            if process.stdin:
                _inputs.add(process.stdin)
            self._selector.register(process.stdout, selectors.EVENT_READ, (job, process, bytearray()))
        return process

    def _library(self, job: Job, messages: bytes) -> bytes:
        with suppress(OSError), open(os.path.join(job.folder, _OUTPUT), "rb") as file:
            if (code := file.read()).startswith(_LIBRARY_MARKS):
                return code
        raise self._failure(job, 0, messages)

    def _failure(self, job: Job, status: int, output: bytes) -> Exception:
        outcome = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        messages = output.decode(errors="replace").replace(job.folder + os.sep, "").strip()
        if refusal := _REFUSED_FLAGS.search(messages):
            return ToolchainError(f"the flags of `{shlex.join(self._toolchain.program)}` do not suit: {refusal[1]}")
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


@contextmanager
def _needing_room(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ToolchainError(f"cannot build `{name}`: {error}\nSet TMPDIR to a folder with room.") from None


def _send(process: Process, text: str) -> None:
    """Gives a process all of its input. The pipe has no buffer, so closing it never waits."""
    assert process.stdin
    rest = memoryview(text.encode())
    # If the compiler has already exited, `wait` reports its own message.
    with suppress(BrokenPipeError):
        while rest:
            rest = rest[process.stdin.write(rest) :]
    with _changing_pipes:
        process.stdin.close()


def _kill(process: Process) -> None:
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
