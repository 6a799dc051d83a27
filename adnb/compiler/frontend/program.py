"""A set of definitions, and everything that the later passes ask of it. Each answer is worked out once, when asked."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

from adnb.compiler.frontend import sharing, termination
from adnb.compiler.frontend.check import constants, derivatives, functions, headers, top_level, type_syntax
from adnb.compiler.frontend.check.context import Context, each
from adnb.compiler.frontend.normalise.function import normalise
from adnb.compiler.ir.operations import Function
from adnb.language import types
from adnb.language.definitions import Mode, rule_target, spelled_name, uses
from adnb.language.errors import Finding, Refusal
from adnb.language.recipes import Transform, Written
from adnb.language.signatures import Parameter, Signature, transformed
from adnb.language.source import Definition, Site
from adnb.language.types import Struct, make_ragged

Answer = TypeVar("Answer")

_MAX_OPEN = 40


class Program:
    """Every method raises `Refusal` if what it needs has a mistake."""

    def __init__(self, definitions: Mapping[str, Definition]) -> None:
        self.definitions = definitions
        self._answers: dict[tuple[str, Any], Any] = {}
        self._open: list[tuple[str, Any]] = []
        self._contexts: dict[str, Context] = {}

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
        definition = self.definitions.get(name)
        body = definition.node.body if definition and isinstance(definition.node, ast.ClassDef) else []
        return {node.name: node for node in body if isinstance(node, ast.FunctionDef)}

    def constant(self, name: str) -> Any:
        """Its value in Python: a number, or nested lists of them."""
        return self.known(name).python

    def known(self, name: str) -> constants.Constant:
        if ("constant", name) not in self._answers and not any(kind == "constant" for kind, _ in self._open):
            self._prepare_constants(name)
        return self._once("constant", name, self._constant)

    def signature(self, recipe: Written | Transform) -> Signature:
        return self._once("signature", recipe, self._signature)

    def lower(self, written: Written) -> Function:
        """The normalised IR. It is new each time, so a pass may change it."""
        checked = self._checked(written)
        context, node = self._context(written.name), checked.function.node
        wanted = [p.name for p in checked.function.signature.parameters if isinstance(p.type, types.Callable)]
        if len(wanted) != len(written.functions):
            message = f"`{written.name}` cannot be built until it is known which function `{wanted[0]}` is"
            raise context.mistake(node, message, "call it from a loma function that passes one")
        self._check_writes(checked, context)
        private = sharing.private_variables(checked, self._checked)
        return normalise(checked.function, context.site, private, written.lengths)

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
        return Written(rules[-1].name, written.functions, ragged)

    def rules(self, name: str, mode: Mode) -> list[Definition]:
        return self._rules.get((mode, name), [])

    def site(self, name: str) -> Site:
        """Where a definition or a `Struct.method` is written."""
        return self._context(name).site(self._function(name) if "." in name else self.definitions[name].node)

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
        context = self._context(name)
        node = context.definition.node
        if not needs_itself:
            return context.mistake(node, f"`{name}` ends too long a chain of definitions that each need the next")
        if isinstance(node, ast.ClassDef):
            return context.mistake(
                node, f"`{name}` contains itself", "keep them in an array, and refer to one by index"
            )
        return context.mistake(node, f"`{name}` is defined in terms of itself")

    def _context(self, name: str) -> Context:
        name = name if name in self.definitions else name.partition(".")[0]
        if name not in self._contexts:
            self._contexts[name] = Context(self, self.definitions[name])
        return self._contexts[name]

    def _function(self, name: str) -> ast.FunctionDef:
        owner, _, method = name.partition(".")
        node = self.methods(owner)[method] if method else self.definitions[name].node
        assert isinstance(node, ast.FunctionDef)
        return node

    def _header(self, name: str) -> headers.Header:
        def work(name: str) -> headers.Header:
            owner = self.struct(name.partition(".")[0]) if "." in name else None
            return headers.header_of(self._context(name), self._function(name), owner)

        return self._once("header", name, work)

    def _class(self, name: str) -> type_syntax.Class:
        node = self.definitions[name].node
        assert isinstance(node, ast.ClassDef)
        return self._once("class", name, lambda _: type_syntax.struct_of(self._context(name), node))

    def _declared(self, name: str) -> Written | Transform:
        node = self.definitions[name].node
        assert isinstance(node, ast.Assign)
        return derivatives.recipe_of(self._context(name), node.value)

    def _constant(self, name: str) -> constants.Constant:
        node = self.definitions[name].node
        assert isinstance(node, ast.Assign | ast.AnnAssign)
        return constants.constant_of(self._context(name), node)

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
            return transformed(self.signature(recipe.of), recipe)
        signature = self._header(recipe.name).signature()
        parameters = [
            replace(p, type=make_ragged(p.type)) if p.origin in recipe.ragged else p for p in signature.parameters
        ]
        return replace(signature, parameters=tuple(parameters))

    def _checked(self, written: Written) -> sharing.Checked:
        written = replace(written, lengths=(), unstretched=False)
        return self._once("body", written, lambda _: functions.check_function(self._header(written.name), written))

    def _check_rule(self, name: str) -> None:
        derivatives.check_rule(self._context(name), self._function(name))

    def _check_function(self, name: str) -> None:
        checked, context = self._checked(Written(name)), self._context(name)
        self._check_writes(checked, context)
        is_generic = any(isinstance(p.type, types.Callable) for p in checked.function.signature.parameters)
        if not is_generic and any(isinstance(node, ast.While) for node in context.definition.nodes):
            termination.refuse_infinite_loop(context, Written(name), self.lower)

    def _check_writes(self, checked: sharing.Checked, context: Context) -> None:
        """Refuses writes to constants, and races under `@simd`. Finding those needs the checked callees too."""
        for forwarded in checked.sharing.forwarded_outs if checked.function.thread else ():
            if site := sharing.overwritten_at(forwarded, self._checked):
                message = f"every thread of this `@simd` function would write `{forwarded.variable.name}`"
                fix = "add to it there with `atomic_add`, or pass a local and add that"
                raise Refusal([Finding(message, forwarded.site, fix, (("it is written here", site),))])
        if site := sharing.effects_on(checked, checked.sharing.diagonals, self._checked).written_at:
            raise Refusal([Finding("the diagonal of a matrix can only be read", site, "write to `m[i, i]` in a loop")])
        for table in checked.function.tables:
            if site := sharing.effects_on(checked, [table.variable], self._checked).written_at:
                name = table.variable.name
                notes = (("it is passed on from here", self.site(checked.function.name)),)
                message, fix = f"this would write to the constant `{name}`", f"work on `{name}.copy()`"
                raise Refusal([Finding(message, site, fix, notes * (site.definition != context.definition.name))])

    def _check(self, name: str) -> None:
        context = self._context(name)
        definition, node = context.definition, context.definition.node
        steps: list[Callable[[], object]]
        if top_level.imports_submodule(context):
            return
        if name != spelled_name(definition):
            raise top_level.stray(context)
        if isinstance(node, ast.FunctionDef):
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
