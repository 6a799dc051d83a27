"""What Tab offers beyond Python's own names: the magics' arguments, and the language's words in a `%%loma` cell."""

from __future__ import annotations

import re
from collections.abc import Iterable

from IPython.core.completer import CompletionContext, SimpleCompletion, SimpleMatcherResult, context_matcher
from IPython.core.interactiveshell import InteractiveShell

from adnb.api.cache_actions import ACTIONS
from adnb.api.handles import Function
from adnb.incremental.vocabulary import built_in_names, stages
from adnb.incremental.workspace import Workspace


def install(shell: InteractiveShell, workspace: Workspace) -> None:
    def arguments(before: list[str]) -> Iterable[str]:
        match before:
            case ["%%loma", *_, "--precision"]:
                return ["32", "64"]
            case ["%%loma", *given]:
                variables = shell.user_ns.keys() - shell.user_ns_hidden.keys() if "--const" in given else ()
                return ["--const", "--precision", "--report", *variables]
            case ["%loma_show", *_, "--stage"]:
                return stages()
            case ["%loma_show"] | ["%loma_show", "--stage", _]:
                return [name for name, value in shell.user_ns.items() if isinstance(value, Function)]
            case ["%loma_show", *_]:
                return ["--stage"]
            case ["%loma_cache"]:
                return ACTIONS
        return []

    def match(context: CompletionContext) -> SimpleMatcherResult:
        line = context.text_until_cursor
        on_magic = line.lstrip().startswith("%")
        word = re.split(r"\s" if on_magic else r"[^\w.]", line)[-1]
        candidates: Iterable[str] = []
        if on_magic:
            candidates = arguments(line.removesuffix(word).split())
        elif word and context.full_text.split()[0] == "%%loma":
            candidates = [*built_in_names(), *workspace.revision.graph.definitions]
        found = [SimpleCompletion(each, type="loma") for each in sorted(set(candidates)) if each.startswith(word)]
        return {"completions": found, "matched_fragment": word, "suppress": on_magic}

    shell.Completer.custom_matchers.append(context_matcher(identifier="adnb")(match))
