"""The options that the magics and the command line have in common."""

from __future__ import annotations

import argparse
import shlex
from typing import NoReturn

from adnb.api.cache_actions import ACTIONS


class MagicParser(argparse.ArgumentParser):
    def __init__(self, name: str) -> None:
        super().__init__(name, add_help=False, allow_abbrev=False)

    def parse(self, line: str) -> argparse.Namespace:
        return self.parse_args(shlex.split(line, comments=True))

    def error(self, message: str) -> NoReturn:
        # Not IPython's `UsageError`, which is only printed, so that nbval would not stop on it.
        raise ValueError(f"{self.prog}: {message}\n{self.format_usage().strip()}") from None


def add_precision(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--precision", type=int, choices=(32, 64), default=64, help="the bits of `float` and `int`")


def add_view(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a function or a derivative")
    parser.add_argument(
        "--stage", metavar="S", default="loops", help="normal, loops (the default), trace, reverse or c"
    )


def add_cache_action(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=list(ACTIONS), default="info")


def cell_options(line: str) -> argparse.Namespace:
    """Parses the options that follow `%%loma`."""
    parser = MagicParser("%%loma")
    add_precision(parser)
    parser.add_argument("--const", metavar="NAME", nargs="+", action="extend", default=[])
    parser.add_argument("--report", action="store_true")
    return parser.parse(line)
