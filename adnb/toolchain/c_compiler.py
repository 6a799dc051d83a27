"""Which C compiler there is, and the command that runs it. A warm start learns both without starting a process."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Sequence

from adnb.cache.store import Store, digest
from adnb.language.errors import ToolchainError
from adnb.toolchain.machine import Machine

# The passes have done what -O2 would add: it gave the same speed, and took 30 to 60% longer.
# gcc needs the second flag to clear the upper halves of registers before it calls SSE code, which is slow without.
# Without the third, a float that lives across any call, even one that is never made, stays in memory throughout.
# Contraction would let a recomputed value differ from the first, and loma's ints wrap.
_FLAGS = (
    *(
        "-O1",
        "-fexpensive-optimizations",
        "-fcaller-saves",
        "-fPIC",
        "-fvisibility=hidden",
        "-ffp-contract=off",
        "-fno-math-errno",
        "-fno-trapping-math",
    ),
    *("-fwrapv", "-fno-strict-aliasing", "-w", "-Wno-psabi", "-fno-asynchronous-unwind-tables"),
    *("-ffunction-sections", "-fdata-sections"),
)
_VERSION_SECONDS = 30

INSTALL_ADVICE = """\
adnb needs gcc or clang. Install one, or name one in the environment variable CC:
  Debian, Ubuntu   sudo apt install gcc
  Fedora, RHEL     sudo dnf install gcc
  macOS            xcode-select --install
  conda            conda install -c conda-forge c-compiler"""


class Toolchain:
    def __init__(self, machine: Machine, store: Store) -> None:
        self.program = _words("CC") or [next(filter(find_program, ("cc", "gcc", "clang")), "cc")]
        self._user_flags = _words("ADNB_CFLAGS")
        self.program_flags = [word for word in self.program if word.startswith("-")]
        """Flags within `CC`, as in `CC="gcc -fsanitize=undefined"`. The version omits them, so keys must have them."""
        self.flags = [*_FLAGS, *machine.flags, *self._user_flags]
        self.version = self._remembered_version(store)
        """None where no compiler works."""

    @property
    def is_customised(self) -> bool:
        return bool(self._user_flags or self.program_flags)

    def compile_command(self, output: str, optimise: bool = True) -> list[str]:
        """The command that compiles C from standard input to an object file."""
        return [*self.program, "-pipe", *self.flags, *["-O0"] * (not optimise), "-c", "-x", "c", "-", "-o", output]

    def link_command(self, objects: Sequence[str], output: str, libraries: Sequence[str]) -> list[str]:
        """It drops the functions that nothing calls, which an object file from the cache may have."""
        flags = ["-shared", "-w", "-Wl,-dead_strip" if sys.platform == "darwin" else "-Wl,--gc-sections"]
        named = [f"-l{name}" for name in libraries]
        return [*self.program, *flags, *self._user_flags, *objects, "-o", output, *named, *self._quick_link()]

    def _quick_link(self) -> list[str]:
        """Flags that halve the time of linking, which is a third of a tiny build.

        libc need not be linked, since the process has loaded it. libm must be, or the loader would bind the oldest and
        slower version of each function. A user's flags get the ordinary link, since a sanitizer needs its own
        libraries.
        """
        if sys.platform != "linux" or self.is_customised:
            return []
        gold = os.uname().machine == "x86_64" and find_program("ld.gold")
        return ["-nostdlib", *(["-fuse-ld=gold"] if gold else ["-lgcc"])]

    def _remembered_version(self, store: Store) -> str | None:
        """As in ccache, a program with the same size and time of change is taken to be the same program."""
        paths = [find_program(word) for word in self.program]
        if paths[0] is None:
            return None
        # In `ccache gcc` the compiler is the second word.
        files = [(os.path.realpath(path), os.stat(path)) for path in paths if path]
        key = digest(repr([self.program, [(path, status.st_size, status.st_mtime_ns) for path, status in files]]))
        if entry := store.read(key):
            return entry.data.decode()
        version = self._asked_version()
        if version is not None:
            store.write(key, "compiler version", version.encode())
        return version

    def _asked_version(self) -> str | None:
        import subprocess

        try:
            answer = subprocess.run(
                [*self.program, "--version"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_VERSION_SECONDS,
                env=os.environ | {"LC_ALL": "C"},
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            return None
        # gcc starts with the name that it was called by, so that `cc` and `gcc` would seem to differ.
        return answer.stdout.decode(errors="replace").partition("\n")[0].partition(" ")[2]


def find_program(name: str) -> str | None:
    """As `shutil.which`, whose import would add 2 ms to every start."""
    paths = [name] if os.sep in name else [os.path.join(folder, name) for folder in os.get_exec_path()]
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def _words(variable: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise ToolchainError(f"the environment variable {variable} cannot be split into words: {error}") from None
