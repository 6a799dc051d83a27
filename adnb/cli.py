"""The command `adnb`. Each subcommand imports what it needs only when it is chosen."""

from __future__ import annotations

import argparse
import ast
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from adnb import __version__
from adnb.api import options
from adnb.api.cache_actions import ACTIONS
from adnb.cache.store import Store
from adnb.language.errors import CompileError, ToolchainError

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    try:
        status: int | None = given.run(given)
        sys.stdout.flush()
        return status or 0
    except CompileError as error:
        print(error, file=sys.stderr)
    except BrokenPipeError:
        # The reader, such as `head`, closed the pipe. Python flushes again at exit, which would fail a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # The outcome of `adnb run` was lost with its output, so it must not be reported as a success.
        return int(given.run is _run)
    except OSError as error:
        print(f"adnb: {f'{error.filename}: {error.strerror}' if error.filename else error}", file=sys.stderr)
    except (ToolchainError, TypeError, ValueError) as error:
        print(f"adnb: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("adnb", description="A compiler for loma, a differentiable subset of Python.")
    parser.add_argument("--version", action="version", version=f"adnb {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[argparse.Namespace], int | None], purpose: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        subparser.set_defaults(run=run)
        return subparser

    _add_run_options(command("run", _run, "run a notebook headless, once or for each point of a grid"))

    build = command("build", _build, "build all functions and declared derivatives ahead of time")
    build.add_argument("files", metavar="FILE", nargs="+", help="a .loma file or a notebook")

    show = command("show", _show, "show a function at one stage of the compiler")
    show.add_argument("file", metavar="FILE", help="a .loma file or a notebook")
    options.add_view(show)

    for each in (build, show):
        options.add_precision(each)
        each.add_argument(
            "--const", metavar="NAME=VALUE", type=_constant, action="append", default=[], help="a constant's value"
        )

    options.add_cache_action(command("cache", _cache, "look at the cache, or tidy it"))
    return parser


def _add_run_options(run: argparse.ArgumentParser) -> None:
    # Before Python 3.14, argparse takes `-1e-3` for an option.
    run._negative_number_matcher = re.compile(r"-(\.?\d|inf$)")
    # `--grid` takes every word after it, so `_run` looks there for a notebook that seems to be missing.
    run.add_argument("notebook", metavar="NB.ipynb").required = False
    run.set_defaults(usage_error=run.error)
    run.add_argument(
        "-o", "--output", metavar="OUT", help="the executed notebook (default: NB.out.ipynb), or a sweep's folder"
    )
    run.add_argument(
        "-p",
        "--parameter",
        metavar=("NAME", "VALUE"),
        nargs=2,
        action="append",
        default=[],
        help="replace a value of the cell with the tag `parameters`",
    )
    run.add_argument("--require-cached", action="store_true", help="fail instead of compiling")
    run.add_argument("--timeout", metavar="SECONDS", type=_positive(float), help="stop a run that takes longer")
    run.add_argument("--cwd", metavar="DIR", help="the working folder of the cells (default: the notebook's)")

    sweep = run.add_argument_group("sweeps")
    sweep.add_argument(
        "--grid", metavar="NAME=A,B,C", nargs="+", action="extend", default=[], help="run once for each combination"
    )
    place = sweep.add_mutually_exclusive_group()
    place.add_argument("--jobs", metavar="N", type=_positive(int), help="runs at a time (default: one for each core)")
    place.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    sweep.add_argument("--resume", action="store_true", help="skip the runs that have succeeded in OUT")


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def convert(text: str) -> float:
        with suppress(ValueError):
            if (value := kind(text)) > 0:
                return value
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive {'whole ' * (kind is int)}number")

    return convert


def _constant(text: str) -> tuple[str, object]:
    name, _, value = text.partition("=")
    try:
        return name, ast.literal_eval(value)
    except (SyntaxError, ValueError):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE with a number for the value") from None


def _run(given: argparse.Namespace) -> int:
    from adnb.batch.command import run_notebook

    if given.notebook is None:
        # A file's name may look like an axis, as `rate=2.ipynb` does.
        names = [word for word in given.grid if not re.match(r"\w+=", word)] or list(filter(os.path.isfile, given.grid))
        if not names or len(given.grid) == 1:
            given.usage_error("--grid needs NAME=A,B,C" if names else "the following arguments are required: NB.ipynb")
        given.notebook = names[-1]
        given.grid.remove(given.notebook)
    return run_notebook(given)


def _build(given: argparse.Namespace) -> None:
    from adnb.batch.ahead_of_time import build

    print(build(given.files, given.precision, dict(given.const)))


def _show(given: argparse.Namespace) -> None:
    from adnb.batch.ahead_of_time import show

    print(show(given.file, given.name, given.stage, given.precision, dict(given.const)))


def _cache(given: argparse.Namespace) -> None:
    print(ACTIONS[given.action](Store()))
