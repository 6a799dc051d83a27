"""The command `adnb`."""

from __future__ import annotations

import argparse
import ast
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from adnb import __version__, options
from adnb.build.report import Record, Report
from adnb.build.workspace import Workspace, usual_requests
from adnb.cache.store import Store
from adnb.cache_actions import ACTIONS
from adnb.functions import Function
from adnb.language.errors import CompileError, ToolchainError
from adnb.language.source import Definition, Source
from adnb.sources import cell_source, definitions_of, read_text

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    try:
        print(given.run(given), flush=True)
    except CompileError as error:
        print(error, file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ToolchainError, OSError, TypeError, ValueError) as error:
        print(f"adnb: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("adnb", description="A compiler for loma, a differentiable subset of Python.")
    parser.add_argument("--version", action="version", version=f"adnb {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    build = commands.add_parser("build", help="build all functions and declared derivatives ahead of time")
    build.add_argument("files", metavar="FILE", nargs="+", help="a .loma file or a notebook")
    build.set_defaults(run=_build)

    show = commands.add_parser("show", help="show a function at one stage of the compiler")
    show.add_argument("file", metavar="FILE", help="a .loma file or a notebook")
    options.add_view(show)
    show.set_defaults(run=_show)

    for command in (build, show):
        options.add_precision(command)
        command.add_argument("--const", metavar="NAME=VALUE", type=_constant, action="append", default=[])

    cache = commands.add_parser("cache", help="look at the cache, or tidy it")
    options.add_cache_action(cache)
    cache.set_defaults(run=lambda given: ACTIONS[given.action](Store()))
    return parser


def _constant(text: str) -> tuple[str, object]:
    name, _, value = text.partition("=")
    try:
        return name, ast.literal_eval(value)
    except (SyntaxError, ValueError):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE with a number for the value") from None


def _build(given: argparse.Namespace) -> str:
    records: dict[str, Record] = {}
    for path in given.files:
        workspace = Workspace(scope=os.path.abspath(path))
        for definitions in _parts(path, given.precision, dict(given.const)):
            # A notebook may call a function between its redefinitions, so each version is built.
            affected = workspace.define(definitions)
            names = [each.name for each in definitions]
            _build_ahead(workspace, names)
            for name in sorted(affected.intersection(workspace.edition.graph.definitions).difference(names)):
                # A user of what was redefined may be broken until a later cell, which is no error unless it is called.
                with suppress(CompileError):
                    _build_ahead(workspace, [name])
            for record in workspace.edition.report:
                records.setdefault(record.key, record)
    return repr(Report(records.values()))


def _build_ahead(workspace: Workspace, names: Sequence[str]) -> None:
    workspace.edition.build_ahead(usual_requests(workspace.edition.check(names)))


def _show(given: argparse.Namespace) -> str:
    workspace = Workspace(scope=os.path.abspath(given.file))
    # Nothing is built, so that the C of a derivative can be seen even if it does not compile.
    workspace.adopt([each for part in _parts(given.file, given.precision, dict(given.const)) for each in part])
    if given.name not in workspace.edition.graph.definitions:
        raise ValueError(f"{given.file} defines no `{given.name}`")
    return Function(workspace, given.name).show(given.stage)


def _parts(path: str, precision: int, constants: Mapping[str, object]) -> Iterator[list[Definition]]:
    """The definitions of a file, or of each `%%loma` cell of a notebook."""
    if not path.endswith(".ipynb"):
        yield definitions_of(Source(path, read_text(path), precision), constants)
        return
    for number, cell in enumerate(_code_cells(path), 1):
        first, _, body = cell.lstrip().partition("\n")
        if first.split()[:1] == ["%%loma"]:
            chosen = options.cell_options(first.removeprefix("%%loma"))
            if missing := [name for name in chosen.const if name not in constants]:
                raise ValueError(f"{path} takes `{missing[0]}` from Python; give it with --const {missing[0]}=VALUE")
            source = cell_source(f"{path}, cell {number}", body, chosen.precision)
            yield definitions_of(source, {name: constants[name] for name in chosen.const})


def _code_cells(path: str) -> list[str]:
    try:
        return ["".join(cell["source"]) for cell in json.loads(read_text(path))["cells"] if cell["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} is not a valid notebook") from None
