"""`%%loma`, `%loma_report`, `%loma_show`, `%loma_profile` and `%loma_cache`."""

from __future__ import annotations

import ast
import sys
from contextlib import suppress
from functools import partial
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class, needs_local_scope, no_var_expand
from IPython.display import display

import adnb
from adnb.api import options
from adnb.api.cache_actions import ACTIONS
from adnb.api.cells import LomaCell, loma_cell
from adnb.api.handles import Function
from adnb.api.modules import define, variables
from adnb.api.sources import definitions_of
from adnb.cache.store import Store
from adnb.incremental.progress import Progress
from adnb.incremental.workspace import Workspace, build_lock
from adnb.language.errors import CompileError
from adnb.language.source import Source
from adnb.magics import between_cells, completion, inspection, messages, tooltips
from adnb.magics.listing import Listing
from adnb.magics.progress_line import cell_line
from adnb.magics.report import ReportView


def install(shell: InteractiveShell) -> None:
    # Reloading the extension keeps the definitions, so that earlier handles go on following them.
    if LomaMagics.__name__ in shell.magics_manager.registry:
        return
    workspace = Workspace()
    shell.register_magics(LomaMagics(shell, workspace))
    messages.install(shell)
    inspection.install(shell, workspace)
    completion.install(shell, workspace)
    if hasattr(getattr(shell, "kernel", None), "session"):
        Progress.open_line = partial(cell_line, shell)
        tooltips.install(shell, workspace)
        between_cells.install(shell)


@magics_class
class LomaMagics(Magics):
    shell: InteractiveShell

    def __init__(self, shell: InteractiveShell, workspace: Workspace) -> None:
        super().__init__(shell)
        self._workspace = workspace
        self._exported: dict[str, object] = {}

    @no_var_expand
    @cell_magic
    def loma(self, line: str, cell: str) -> None:
        """Compiles the cell. Its functions, structs and derivatives become Python variables.

        %%loma [--precision 32] [--const NAME ...] [--report]

        --precision  the bits of `float` and `int`: 64, or 32 as in classic loma
        --const      notebook variables to use as constants, with the values that they have now
        --report     show what was built and why, as %loma_report does
        """
        chosen = options.cell_options(line)
        if missing := [name for name in chosen.const if name not in self.shell.user_ns]:
            raise NameError(f"--const {missing[0]}: the notebook has no variable of that name")
        source = self._source(LomaCell(line, cell), chosen.precision)
        definitions = definitions_of(source, {name: self.shell.user_ns[name] for name in chosen.const})
        names = [definition.name for definition in definitions]
        with build_lock():
            affected = define(self._workspace, definitions)
            self._refresh_structs(affected.difference(names), chosen.precision)
            self._export(variables(self._workspace, names, chosen.precision))
        if chosen.report:
            self._show_report()

    @line_magic
    def loma_report(self, line: str) -> None:
        """Shows each artefact: whether it was compiled or cached, the time taken, and why it was rebuilt."""
        options.MagicParser("%loma_report").parse(line)
        self._show_report()

    @line_magic
    def loma_show(self, line: str) -> None:
        """Shows a function at one stage of the compiler.

        %loma_show NAME [--stage normal|loops|trace|reverse|c]

        NAME is a function, a declared derivative, or a variable that holds a transform such as `grad(loss)`.
        What is shown is the variant that made its latest call, if there has been one.
        """
        parser = options.MagicParser("%loma_show")
        options.add_view(parser)
        chosen = parser.parse(line)
        function = self.shell.user_ns.get(chosen.name)
        if not isinstance(function, Function):
            if chosen.name not in self._workspace.revision.graph.definitions:
                raise NameError(f"%loma_show: `{chosen.name}` is not a loma function")
            function = Function(self._workspace, chosen.name)
        display(Listing(function.show(chosen.stage), chosen.stage))

    @no_var_expand
    @needs_local_scope
    @line_magic
    def loma_profile(self, line: str, local_ns: dict[str, Any] | None = None) -> object:
        """Shows the source of a function or a derivative, with each loop's time, tape, lanes and threads in one call.

        %loma_profile adnb.grad(loss)(w, x)
        """
        match ast.parse(line.strip(), "<%loma_profile>").body:
            case [ast.Expr(ast.Call(function, arguments, keywords))]:
                call = ast.Call(ast.Name("_adnb_profile", ast.Load()), [function, *arguments], keywords)
            case _:
                raise ValueError("%loma_profile needs a call, as in `%loma_profile adnb.grad(loss)(w, x)`")
        code = compile(ast.fix_missing_locations(ast.Expression(call)), "<%loma_profile>", "eval")
        return eval(code, {**self.shell.user_global_ns, **(local_ns or {}), "_adnb_profile": adnb.profile})

    @line_magic
    def loma_cache(self, line: str) -> None:
        """Looks at the cache, or tidies it.

        %loma_cache [info|list|verify|prune|clear]
        """
        parser = options.MagicParser("%loma_cache")
        options.add_cache_action(parser)
        print(ACTIONS[parser.parse(line).action](Store()))

    def _show_report(self) -> None:
        with build_lock():
            revision = self._workspace.revision
            jit = sys.modules.get("adnb.api.jit")
            others = [each.revision for each in jit.workspaces] if jit else []
            shown = [each for each in [revision, *others] if each.report.rows()] or [revision]
            for each in shown:
                display(ReportView(each.report, each.graph))

    def _source(self, cell: LomaCell, precision: int) -> Source:
        """Named for the number in the cell's prompt. Only the history has the lines that IPython took off its top."""
        history = self.shell.history_manager.input_hist_raw if self.shell.history_manager else [""]
        typed = loma_cell(history[-1])
        # The history ends with another cell if a program has called the magic.
        if typed and typed.body.split() == cell.body.split():
            cell = cell._replace(line=typed.line)
        return cell.source(f"<loma cell {len(history) - 1}>", precision)

    def _export(self, values: dict[str, object]) -> None:
        self._exported |= values
        self.shell.push(values)

    def _refresh_structs(self, names: set[str], precision: int) -> None:
        """Rebinds the variables of structs whose members changed, since a class cannot update as a handle does."""
        definitions = self._workspace.revision.graph.definitions
        for name in names.intersection(definitions):
            if definitions[name].kind == "struct":
                with suppress(CompileError):
                    values = variables(self._workspace, [name], precision).items()
                    ours = {each for each, _ in values if self.shell.user_ns.get(each) is self._exported.get(each)}
                    self._export({each: value for each, value in values if each in ours})
