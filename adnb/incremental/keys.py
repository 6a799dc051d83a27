"""Cache keys, as labelled parts so that a miss can be explained.

A key has a part for every definition that its subject reaches, directly or not. So it changes whenever the key of a
callee does, cycles need no special care, and the part that differs names the edit itself.
"""

from __future__ import annotations

import os
from collections.abc import Collection
from functools import cache

from adnb.cache.store import digest
from adnb.incremental.graph import Graph, precision, roots
from adnb.language.recipes import Recipe, Request
from adnb.toolchain.c_compiler import Toolchain
from adnb.toolchain.machine import Machine

Parts = dict[str, str]

COMPILER = "the C compiler"
_OWN_CODE = "the code of"
_ROLES = {"function": "callee", "derivative": "callee", "value": "global"}
_MOST_REASONS = 3
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def key_of(parts: Parts) -> str:
    return digest(repr(sorted(parts.items())))


def source_parts(graph: Graph, names: Collection[str], numbers: bool = True) -> Parts:
    """All that decides what `names` mean. Without `numbers`, the values of floats are left out."""
    parts = {"adnb": own_source()}
    widths = {}
    for name in graph.reach(names):
        node = graph.nodes[name]
        kind = node.definition.kind
        role = _OWN_CODE if name in names else "rule" if node.rule else _ROLES.get(kind, kind)
        parts[f"{role} `{name.replace('/', '.').replace(':', '.')}`"] = node.fingerprint if numbers else node.outline
        if width := precision(node.definition):
            widths[name] = width
    distinct = set(widths.values())
    parts["the precision"] = repr(distinct if len(distinct) == 1 else sorted(widths.items()))
    return parts


def recipe_parts(graph: Graph, recipe: Recipe, numbers: bool = True) -> Parts:
    return source_parts(graph.seen_by(recipe), set(roots(recipe)), numbers)


def artefact_parts(
    graph: Graph, request: Request, machine: Machine, toolchain: Toolchain, numbers: bool = True
) -> Parts:
    """All that decides an artefact's machine code, apart from `COMPILER`, which a machine without one ignores."""
    own = {"the request": repr(request), "ADNB_DISABLE_PASSES": repr(disabled_passes())}
    return recipe_parts(graph, request.recipe, numbers) | toolchain_parts(machine, toolchain) | own


def toolchain_parts(machine: Machine, toolchain: Toolchain) -> Parts:
    """All that decides the machine code of a piece of C, apart from `COMPILER`. adnb's headers are part of that."""
    flags = [*toolchain.program_flags, *(flag for flag in toolchain.flags if flag not in machine.flags)]
    return {
        "adnb": own_source(),
        "the list of C flags": repr(flags),
        "the target CPU": machine.cpu,
        "the platform": machine.platform,
    }


def disabled_passes() -> tuple[str, ...]:
    return tuple(sorted(os.environ.get("ADNB_DISABLE_PASSES", "").replace(",", " ").split()))


def explain(before: Parts, after: Parts) -> str:
    """How two keys differ, as in "callee `dist` changed". Empty if they do not."""
    changed = sorted(label for label in after if before.get(label, after[label]) != after[label])
    if not any("`" in label for label in changed):
        # Otherwise these are only consequences of the edit.
        changed += sorted(before.keys() ^ after.keys())
    changed.sort(key=lambda label: not label.startswith(_OWN_CODE))
    reasons = [
        f"{label} {'was added' if label not in before else 'was removed' if label not in after else 'changed'}"
        for label in changed
    ]
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = [f"and {len(reasons) - _MOST_REASONS} more"]
    return ", ".join(reasons)


@cache
def own_source() -> str:
    """A hash of adnb itself. A version number would miss edits, and times of change differ between machines."""
    contents = []
    for folder, subfolders, files in os.walk(_PACKAGE):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__", "magics"})
        for name in sorted(files):
            if name.endswith((".py", ".c", ".h", ".loma")) and not name.startswith("."):
                with open(os.path.join(folder, name), "rb", buffering=0) as file:
                    contents.append(file.read())
    return digest(b"\0".join(contents))
