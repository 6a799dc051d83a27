"""Webs: the buffers that flow into one another through the results of branches and what loops carry."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from adnb.compiler.ir.operations import Block, If, Loop, walk
from adnb.compiler.ir.values import Value, is_undefined
from adnb.language.layout import Buffer


class Web(NamedTuple):
    merges: list[Value]
    """The phi nodes."""
    sources: list[Value]
    """All else that flows into them."""


def buffer_webs(body: Block) -> list[Web]:
    incoming = _incoming(body)
    neighbours: dict[Value, list[Value]] = defaultdict(list)
    for merge, sources in incoming.items():
        for source in filter(incoming.__contains__, sources):
            neighbours[merge].append(source)
            neighbours[source].append(merge)
    webs, seen = [], set[Value]()
    for start in (merge for merge in incoming if merge not in seen):
        merges = [start]
        seen.add(start)
        for merge in merges:
            merges += [other for other in dict.fromkeys(neighbours[merge]) if other not in seen]
            seen.update(neighbours[merge])
        webs.append(Web(merges, [x for y in merges for x in incoming[y] if x not in incoming and not is_undefined(x)]))
    return webs


def _incoming(body: Block) -> dict[Value, list[Value]]:
    found: dict[Value, list[Value]] = {}
    for op in walk(body):
        if isinstance(op, If):
            found.update((x, pair) for x, *pair in zip(op.results, op.then.yields, op.otherwise.yields, strict=True))
        elif isinstance(op, Loop):
            for carried, final, *pair in zip(op.carried, op.finals, op.inits, op.nexts, strict=True):
                found[carried], found[final] = pair, [carried]
    return {merge: sources for merge, sources in found.items() if isinstance(merge.type, Buffer)}
