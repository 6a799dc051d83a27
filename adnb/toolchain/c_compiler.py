"""Which C compiler there is, and the command that runs it. A warm start learns both without starting a process."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from adnb.cache.store import Store, digest
from adnb.toolchain.flags import OWN_FLAGS, words_of
from adnb.toolchain.machine import Machine

_VERSION_SECONDS = 30

INSTALL_ADVICE = """\
adnb needs gcc or clang. Install one, or name one in the environment variable CC:
  Debian, Ubuntu   sudo apt install gcc
  Fedora, RHEL     sudo dnf install gcc
  macOS            xcode-select --install
  conda            conda install -c conda-forge c-compiler"""


class Toolchain:
    def __init__(self, machine: Machine, store: Store) -> None:
        self.program = words_of("CC") or [next(filter(find_program, ("cc", "gcc", "clang")), "cc")]
        self._user_flags = words_of("ADNB_CFLAGS")
        self.program_flags = [word for word in self.program if word.startswith("-")]
        """Flags within `CC`, as in `CC="gcc -fsanitize=undefined"`. The version omits them, so keys must have them."""
        self.flags = [*OWN_FLAGS, *machine.flags, *self._user_flags]
        self.version = self._remembered_version(store)
        """None where no compiler works."""

    @property
    def is_customised(self) -> bool:
        return bool(self._user_flags or self.program_flags)

    def compile_command(self, output: str, optimise: bool = True) -> list[str]:
        """The command that compiles C from standard input to an object file."""
        return [*self.program, "-pipe", *self.flags, *["-O0"] * (not optimise), "-c", "-x", "c", "-", "-o", output]

    def link_commands(self, objects: Sequence[str], output: str, libraries: Sequence[str]) -> list[list[str]]:
        """Commands to try in turn, until one works. The last is the ordinary link.

        Each drops the functions that nothing calls, which an object file from the cache may have.
        """
        flags = ["-shared", "-w", "-Wl,-dead_strip" if sys.platform == "darwin" else "-Wl,--gc-sections"]
        named = [f"-l{name}" for name in libraries]
        ordinary = [*self.program, *flags, *self._user_flags, *objects, "-o", output, *named]
        return [*([*ordinary, *shortcut] for shortcut in self._link_shortcuts()), ordinary]

    def _link_shortcuts(self) -> list[list[str]]:
        """Flags that halve the time of linking, which is a third of a tiny build. The best come first.

        libc need not be linked, since the process has loaded it. libm must be, or the loader would bind the oldest and
        slower version of each function. A user's flags get the ordinary link, since a sanitizer needs its own
        libraries.
        """
        if sys.platform != "linux" or self.is_customised:
            return []
        has_gold = os.uname().machine == "x86_64" and find_program("ld.gold")
        return [["-nostdlib", "-fuse-ld=gold"]] * bool(has_gold) + [["-nostdlib", "-lgcc"]]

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
