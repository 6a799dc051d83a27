"""A set of definitions, and everything that the later passes ask of it. Each answer is worked out once, when asked."""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

from adnb.compiler.frontend import sharing, termination, tree
from adnb.compiler.frontend.check import constants, derivatives, externs, functions, headers, top_level, type_syntax
from adnb.compiler.frontend.check.context import Context, each
from adnb.compiler.frontend.normalise.function import normalise
from adnb.compiler.frontend.shapes import innermost
from adnb.compiler.ir.operations import Function
from adnb.language import scopes, types
from adnb.language.definitions import Mode, rule_target, spelled_name, uses
from adnb.language.errors import Finding, Refusal
from adnb.language.recipes import Transform, Written, artefact_name, written
from adnb.language.signatures import Parameter, Signature, transformed
from adnb.language.source import Definition, Site
from adnb.language.types import UNKNOWN, Struct
from adnb.library import Definitions, is_library

Answer = TypeVar("Answer")

_MAX_OPEN = 40
_MOST_GUESSES = 8
# The checker and the passes recurse once for each level of nesting, which the front end and the inliner bound.
_PYTHON_FRAMES = 20_000


@dataclass
class _Guess:
    """What the recursive calls of a function that is being checked take it to give."""

    outcome: tree.Outcome | None = None
    is_used: bool = False


class Program:
    """Every method raises `Refusal` if what it needs has a mistake."""

    def __init__(self, definitions: Mapping[str, Definition]) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _PYTHON_FRAMES))
        self.definitions = Definitions(definitions)
        self._guesses: dict[Written, _Guess] = {}
        self._answers: dict[tuple[str, Any], Any] = {}
        self._open: list[tuple[str, Any]] = []
        self._contexts: dict[tuple[str, int | None], Context] = {}

    def check(self, names: Iterable[str]) -> None:
        """Checks these definitions whole, and raises all their independent mistakes at once."""
        each(lambda name: self._once("check", name, self._check), names)

    def recipe(self, name: str) -> Written | Transform:
        """The recipe of a function, a `Struct.method` or a declared derivative."""
        if "." not in name and self.definitions[name].kind == "derivative":
            return self._once("recipe", name, self._declared)
        return Written(name)

    def struct(self, name: str) -> Struct:
        return self._class(name).type

    def members(self, name: str) -> tuple[Parameter, ...]:
        """A struct's members, with their defaults."""
        return self._class(name).members

    def methods(self, name: str) -> dict[str, ast.FunctionDef]:
        """The methods of a struct. A name that is not a struct has none."""
        definition = self.definitions[name]
        body = definition.node.body if isinstance(definition.node, ast.ClassDef) else []
        return {node.name: node for node in body if isinstance(node, ast.FunctionDef)}

    def constant(self, name: str) -> Any:
        """Its value in Python: a number, or nested lists of them."""
        return self.known(name).python

    def evaluated(self, context: Context, node: ast.expr) -> constants.Constant:
        """A default, or an attribute of a class."""
        return self._once("expression", (context, node), lambda _: constants.evaluate(context, node))

    def known(self, name: str) -> constants.Constant:
        if self.definitions[name].value:
            return constants.of_python(self.definitions[name])
        if ("constant", name) not in self._answers and not any(kind == "constant" for kind, _ in self._open):
            self._prepare_constants(name)
        return self._once("constant", name, self._constant)

    def declared(self, recipe: Written | Transform) -> Signature:
        """The signature as far as the source gives it. That of a transform has to be worked out."""
        if isinstance(recipe, Transform):
            is_generic = self._header(written(recipe)).is_generic
            return transformed(self.declared(recipe.of), recipe) if is_generic else self.signature(recipe)  # type: ignore[arg-type]
        header = self._header(recipe)
        signature = header.signature()
        return replace(signature, result=None) if signature.result == UNKNOWN and not header.is_generic else signature

    def signature(self, recipe: Written | Transform, outcome: tree.Outcome | None = None) -> Signature:
        """`outcome` is that of a function which may still be being checked."""
        if outcome and isinstance(recipe, Written):
            return functions.signature_of(self._header(recipe), recipe, outcome)
        return self._once("signature", recipe, self._signature)

    def infers_result(self, name: str) -> bool:
        return self._header(Written(name)).result == UNKNOWN

    def is_being_checked(self, name: str) -> bool:
        return any(each.name == name for each in self._guesses)

    def outcome(self, function: Written) -> tree.Outcome:
        """A recursive call gets a guess. Before there is one, it is refused without a finding."""
        if (guess := self._guesses.get(_plain(function))) is None:
            return self._checked(function).outcome
        guess.is_used = True
        if guess.outcome is None:
            raise Refusal([])
        return guess.outcome

    def check_call(self, function: Written) -> None:
        """Checks a generic function for a call from Python."""
        try:
            checked = self._checked(function)
            self._check_writes(checked)
            self._refuse_changes(function, "which the caller in Python would not see")
        except Refusal as refusal:
            context = self.context(function.name)
            shown = context.show_arguments(self.declared(Written(function.name)), function.arguments)
            note = f"`{artefact_name(function)}` is called from Python{shown}", self.site(function.name)
            raise Refusal([replace(each, notes=(*each.notes, note)) for each in refusal.findings]) from None

    def lower(self, function: Written) -> Function:
        """The normalised IR. It is new each time, so a pass may change it."""
        checked = self._checked(function)
        context, node = self.context(function.name), checked.function.node
        wanted = [p.name for p in checked.function.signature.parameters if isinstance(p.type, types.Callable)]
        if wanted and not function.arguments:
            message = f"`{function.name}` cannot be built until it is known which function `{wanted[0]}` is"
            raise context.mistake(node, message, "call it from a loma function that passes one")
        self._check_writes(checked)
        private = sharing.private_variables(checked, self._checked)
        return normalise(
            checked.function, self.context(function.name, function.precision).site, private, function.lengths
        )

    def truncations(self, written: Written) -> set[Site]:
        """The sites of the casts from float to int that the user did not write."""
        return self._checked(written).truncations

    def rule(self, written: Written, mode: Mode) -> Written | None:
        """The custom rule, specialised as `written` is. Of rules from several sources, the last one holds."""
        rules = self.rules(written.name, mode)
        if not rules:
            return None
        self._once("rule", rules[-1].name, self._check_rule)
        parameters = derivatives.derivative_signature(self.signature(written), written, mode).parameters
        ragged = tuple(k for k, parameter in enumerate(parameters) if parameter.origin in written.ragged)
        given = [
            written.arguments[p.origin] if p.origin is not None else UNKNOWN for p in parameters if written.arguments
        ]
        return Written(rules[-1].name, (*given, *written.arguments[-1:]), ragged)

    def library_rule(self, function: Written, kind: externs.RuleKind) -> Written | None:
        """The rule that a decorator in the library names. It takes the result, the arguments and their changes."""
        node = self.function_node(function.name) if is_library(function.name) else None
        name = dict(filter(None, map(externs.library_rule, getattr(node, "decorator_list", ())))).get(kind)
        if name is None:
            return None
        *arguments, closure = function.arguments
        result, changes = self.signature(function).result, arguments if kind == "linearised_by" else []
        assert result is not None
        name = f"{function.name.partition(':')[0]}:{name}"
        return Written(name, (result, *arguments, *changes, closure), precision=function.precision)

    def is_out_of_line(self, function: Written) -> bool:
        node = self.function_node(function.name) if is_library(function.name) else None
        return any(map(externs.is_out_of_line, getattr(node, "decorator_list", ())))

    def rules(self, name: str, mode: Mode) -> list[Definition]:
        return self._rules.get((mode, name), [])

    def site(self, name: str) -> Site:
        """Where a definition, a method or a nested function is written."""
        return self.context(name).site(self.function_node(name) if "." in name else self.definitions[name].node)

    @cached_property
    def _rules(self) -> dict[tuple[Mode, str], list[Definition]]:
        found = defaultdict(list)
        for definition in self.definitions.values():
            if (target := rule_target(definition)) and definition.name == spelled_name(definition):
                found[target].append(definition)
        return found

    def _once(self, kind: str, subject: Any, work: Callable[[Any], Answer]) -> Answer:
        """Memoises an answer or a refusal, and detects a definition that depends on itself."""
        key = kind, subject
        if key not in self._answers:
            if isinstance(subject, str) and (key in self._open or len(self._open) > _MAX_OPEN):
                raise self._circular(subject, key in self._open)
            self._open.append(key)
            try:
                self._answers[key] = work(subject)
            except Refusal as refusal:
                self._answers[key] = refusal
            finally:
                self._open.pop()
        answer: Answer = self._answers[key]
        if isinstance(answer, Refusal):
            raise Refusal(answer.findings)
        return answer

    def _circular(self, name: str, needs_itself: bool) -> Refusal:
        context = self.context(name)
        node = context.definition.node
        if not needs_itself:
            return context.mistake(node, f"`{name}` ends too long a chain of definitions that each need the next")
        if isinstance(node, ast.ClassDef):
            return context.mistake(
                node, f"`{name}` contains itself", "keep them in an array, and refer to one by index"
            )
        return context.mistake(node, f"`{name}` is defined in terms of itself")

    def context(self, name: str, precision: int | None = None) -> Context:
        name = name if name in self.definitions else name.partition(".")[0]
        if (name, precision) not in self._contexts:
            definition = self.definitions[name]
            self._contexts[name, precision] = Context(self, definition, precision or definition.source.precision)
        return self._contexts[name, precision]

    def function_node(self, name: str) -> scopes.Function:
        owner, _, inner = name.partition(".")
        node: ast.AST = self.definitions[owner].node
        if inner:
            node = (
                self.definitions[owner].nodes[int(inner.partition("@")[2])]
                if "@" in inner
                else self.methods(owner)[inner]
            )
        node = node.value if isinstance(node, ast.Expr) else node
        assert isinstance(node, scopes.Function)
        return node

    def _header(self, function: Written) -> headers.Header:
        def work(key: tuple[str, int | None]) -> headers.Header:
            outer, _, inner = key[0].partition(".")
            is_method = inner and "@" not in inner and self.definitions[outer].kind == "struct"
            return headers.header_of(
                self.context(*key), self.function_node(key[0]), self.struct(outer) if is_method else None
            )

        return self._once("header", (function.name, function.precision), work)

    def _class(self, name: str) -> type_syntax.Class:
        node = self.definitions[name].node
        assert isinstance(node, ast.ClassDef)
        return self._once("class", name, lambda _: type_syntax.struct_of(self.context(name), node))

    def _declared(self, name: str) -> Written | Transform:
        node = self.definitions[name].node
        assert isinstance(node, ast.Assign)
        return derivatives.recipe_of(self.context(name), node.value)

    def _constant(self, name: str) -> constants.Constant:
        node = self.definitions[name].node
        assert isinstance(node, ast.Assign | ast.AnnAssign)
        return constants.of_statement(self.context(name), node)

    def _prepare_constants(self, root: str) -> None:
        """Evaluates the constants that `root` needs in dependency order, so that a long chain does not recurse."""
        seen, stack = {root}, [(root, iter(uses(self.definitions[root])))]
        while stack:
            for name in stack[-1][1]:
                definition = self.definitions.get(name)
                new = name not in seen and ("constant", name) not in self._answers
                if new and definition and definition.kind == "constant":
                    seen.add(name)
                    stack.append((name, iter(uses(definition))))
                    break
            else:
                with suppress(Refusal):
                    self._once("constant", stack.pop()[0], self._constant)

    def _signature(self, recipe: Written | Transform) -> Signature:
        if isinstance(recipe, Transform):
            assert isinstance(recipe.of, Written | Transform)
            if written(recipe).arguments:
                self._refuse_changes(written(recipe), "which a derivative does not do")
            return transformed(self.signature(recipe.of), recipe)
        header = self._header(recipe)
        is_inferred = recipe.arguments or (header.result == UNKNOWN and not header.is_generic)
        return functions.signature_of(header, recipe, self._checked(recipe).outcome if is_inferred else None)

    def _refuse_changes(self, function: Written, reason: str) -> None:
        for change in self._checked(function).outcome.changes:
            header = self._header(function)
            argument = next((each for each, _ in header.parameters[change.position :]), None)
            place = f"`{argument.arg}`" if argument else "its closure"
            message = f"`{artefact_name(function)}` changes a list, a dict or an object in {place}, {reason}"
            raise header.context.mistake(argument or header.node, message, "change a copy, and return what is needed")

    def _checked(self, function: Written) -> sharing.Checked:
        return self._once("body", _plain(function), self._check_body)

    def _check_body(self, function: Written) -> sharing.Checked:
        """Checks a recursive function until it gives what its own calls were taken to give."""
        header, count = self._header(function), len(self._answers)
        if function in self._guesses:
            message = f"`{artefact_name(function)}` calls its own derivative, which would then have to contain itself"
            raise header.context.mistake(header.node, message, "move what is differentiated into another function")
        if len(self._guesses) > 2 * _MAX_OPEN:
            message = f"the calls of functions without annotations nest more than {2 * _MAX_OPEN} deep here"
            raise header.context.mistake(header.node, message, "annotate some; a recursion has to keep its types")
        guess = self._guesses[function] = _Guess()
        try:
            for _ in range(_MOST_GUESSES):
                try:
                    checked = functions.check_function(header, function, guess.outcome)
                except Refusal as refusal:
                    if refusal.findings or not guess.is_used:
                        raise
                    break
                if not guess.is_used or replace(checked.outcome, is_trivial=False) == guess.outcome:
                    return checked
                guess.outcome, guess.is_used = replace(checked.outcome, is_trivial=False), False
                # What was worked out under the old guess no longer holds.
                for key in list(self._answers)[count:]:
                    del self._answers[key]
        finally:
            del self._guesses[function]
        message = f"the result of `{artefact_name(function)}` cannot be inferred, because it calls itself"
        raise header.context.mistake(header.node, message, "give it a `return` that does not, or annotate its result")

    def _check_rule(self, name: str) -> None:
        node = self.function_node(name)
        if isinstance(node, ast.FunctionDef) and rule_target(self.definitions[name]):
            derivatives.check_rule(self.context(name), node)

    def _check_function(self, name: str) -> None:
        if (header := self._header(Written(name))).is_generic:
            return functions.check_names(header)
        checked, context = self._checked(Written(name)), self.context(name)
        self._check_writes(checked)
        is_generic = any(isinstance(p.type, types.Callable) for p in checked.function.signature.parameters)
        if not is_generic and any(isinstance(node, ast.While) for node in context.definition.nodes):
            termination.refuse_infinite_loop(context, Written(name), self.lower)
        return None

    def _check_writes(self, checked: sharing.Checked) -> None:
        """Refuses writes to constants, and races under `@simd`. Finding those needs the checked callees too."""
        for forwarded in checked.sharing.forwarded_outs if checked.function.thread else ():
            if site := sharing.overwritten_at(forwarded, self._checked):
                message = f"every thread of this `@simd` function would write `{forwarded.variable.name}`"
                fix = "add to it there with `atomic_add`, or pass a local and add that"
                raise Refusal([Finding(message, forwarded.site, fix, (("it is written here", site),))])
        for variable, finding in checked.sharing.copies.items():
            if sharing.effects_on(checked, [variable], self._checked).written_at:
                raise Refusal([finding])
        if site := sharing.effects_on(checked, checked.sharing.diagonals, self._checked).written_at:
            raise Refusal([Finding("the diagonal of a matrix can only be read", site, "write to `m[i, i]` in a loop")])
        records = [x for x in checked.function.parameters if getattr(innermost(x.type), "name", "") == types.RECORD]
        if site := sharing.effects_on(checked, records, self._checked).written_at:
            site = self.site(checked.function.name) if is_library(site.definition) else site
            raise Refusal(
                [Finding("a structured array can only be read here", site, "copy the field that is to change")]
            )
        for table in checked.function.tables:
            if site := sharing.effects_on(checked, [table.variable], self._checked).written_at:
                name = table.variable.name
                notes = (("it is passed on from here", self.site(checked.function.name)),)
                message = f"this would write to the {'global' if table.bound else 'constant'} `{name}`"
                here = self.site(checked.function.name)
                site = here if is_library(site.definition) else site
                raise Refusal(
                    [Finding(message, site, f"work on `{name}.copy()`", notes * (site.definition != here.definition))]
                )

    def _check(self, name: str) -> None:
        context = self.context(name)
        definition, node = context.definition, context.definition.node
        steps: list[Callable[[], object]]
        if top_level.imports_submodule(context) or definition.value or definition.kind == "module":
            return
        if name != spelled_name(definition):
            raise top_level.stray(context)
        if definition.kind == "class" and isinstance(node, ast.ClassDef):
            steps = [partial(top_level.check_class_head, context, node)]
            steps += [partial(self._check_function, f"{name}.{method}") for method in self.methods(name)]
        elif definition.kind == "function":
            steps = [partial(self._check_function, name), partial(self._once, "rule", name, self._check_rule)]
        elif isinstance(node, ast.ClassDef):
            steps = [partial(top_level.check_class_body, context, node), partial(self.struct, name)]
            methods = [method for method in self.methods(name) if method not in top_level.NEVER_CALLED]
            steps += [partial(self._check_function, f"{name}.{method}") for method in methods]
        elif isinstance(node, ast.Import | ast.ImportFrom):
            steps = [partial(top_level.check_import, context, node)]
        else:
            steps = [partial(self.recipe if definition.kind == "derivative" else self.known, name)]
        each(lambda step: step(), steps)


def _plain(function: Written) -> Written:
    """Without what only the later passes look at."""
    return replace(function, lengths=(), unstretched=False, order=1)
