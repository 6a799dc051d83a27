"""The fewest values to save so that all the needed ones can be recomputed: a minimum vertex cut."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from adnb.compiler.ir.values import Value

Inputs = Callable[[Value], Sequence[Value] | None]
"""The values that one is recomputed from, or None if it cannot be."""
_Node = tuple[Value, bool]
"""A value is split in two, joined by an edge of capacity 1: it is asked for (False), and then computed (True)."""


def fewest_to_save(needed: Iterable[Value], inputs: Inputs) -> set[Value]:
    """Of equally small cuts, the one that leaves least to recompute."""
    wanted = list(needed)
    # A unit of flow runs from a needed value to one that cannot be recomputed. Each value on it knows the one before.
    before: dict[Value, Value | None] = {}
    # A node from which one search found no path never gets one, so these nodes make up the needed side of the cut.
    blocked: set[_Node] = set()

    def following(node: _Node) -> list[_Node] | None:
        value, computed = node
        if not computed:
            previous = before.get(value, value)
            return [] if previous is None else [(previous, True)]
        sources = inputs(value)
        return (
            None if sources is None else [(source, False) for source in sources] + [(value, False)] * (value in before)
        )

    def search(start: _Node) -> bool:
        came_from: dict[_Node, _Node | None] = {start: None}
        queue = [start]
        for node in queue:
            onward = following(node)
            if onward is None:
                _augment(node, came_from, before)
                return True
            for step in onward:
                if step not in came_from and step not in blocked:
                    came_from[step] = node
                    queue.append(step)
        blocked.update(came_from)
        return False

    for value in wanted:
        while (value, False) not in blocked and search((value, False)):
            pass
    return {value for value, computed in blocked if not computed and (value, True) not in blocked}


def _augment(end: _Node, came_from: dict[_Node, _Node | None], before: dict[Value, Value | None]) -> None:
    node: _Node | None = end
    while node is not None:
        previous = came_from[node]
        value, computed = node
        if not computed and previous == (value, True):
            del before[value]
        elif not computed:
            before[value] = previous and previous[0]
        node = previous
