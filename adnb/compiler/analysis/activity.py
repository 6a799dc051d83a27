"""Activity: the values that carry a derivative, because they depend on an input *and* reach an output.

Memory is active or not as a whole, together with every buffer that may be it, so that one shadow serves them all.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable

from adnb.compiler.analysis.aliases import Aliases, is_memory
from adnb.compiler.ir.operations import (
    Algebra,
    Block,
    Call,
    Extern,
    If,
    Load,
    Loop,
    Op,
    Pop,
    Prim,
    Push,
    PythonCall,
    Write,
    walk,
)
from adnb.compiler.ir.primitives import PRIMITIVES
from adnb.compiler.ir.semantics import SEMANTICS
from adnb.compiler.ir.uses import local_slot
from adnb.compiler.ir.values import Const, Tape, Value, is_float
from adnb.language.source import Site


class Activity:
    """`shadowed` is memory that is active whatever happens to it, because a caller hands over or expects its shadow."""

    def __init__(
        self,
        body: Block,
        aliases: Aliases,
        inputs: Iterable[Value],
        outputs: Iterable[Value],
        shadowed: Iterable[Value] = (),
    ) -> None:
        self._aliases = aliases
        self._leader: dict[Value, Value] = {}
        self._after: dict[Hashable, list[Hashable]] = defaultdict(list)
        self._before: dict[Hashable, list[Hashable]] = defaultdict(list)
        ops = walk(body)
        for op in ops:
            for value in op.args if isinstance(op, Call) else ():
                self._unite(value)
            for value in (*op.results, *(param for block in op.blocks for param in block.params)):
                if not isinstance(value.type, Tape):
                    self._unite(value)
            if isinstance(op, Write | Push) and not local_slot(op):
                self._unite(op.args[0])
        for op in ops:
            self._connect(op)
        both = list(shadowed)
        self._varied = _reach(self._nodes([*inputs, *both]), self._after)
        self._useful = _reach(self._nodes([*outputs, *both]), self._before)
        self._tapes: set[Value] = set()
        self._tapes = {op.args[0] for op in ops if isinstance(op, Push) and local_slot(op) and self.has(op)}

    def _unite(self, value: Value) -> None:
        if is_memory(value):
            leaders = [self._find(root) for root in self._aliases.roots(value) if is_float(root)]
            self._leader.update((leader, leaders[0]) for leader in leaders if leader is not leaders[0])

    def _find(self, root: Value) -> Value:
        while root in self._leader:
            parent = self._leader[root]
            self._leader[root] = self._leader.get(parent, parent)
            root = parent
        return root

    def _node(self, item: Value | Op) -> Hashable:
        """What stands for a value in the graph; None where no derivative can be."""
        if isinstance(item, Push | Pop):
            moved = item.args[1] if isinstance(item, Push) else item.result
            if not is_float(moved) or (local_slot(item) and is_memory(moved)):
                return self._node(moved)
            return local_slot(item) or self._node(item.args[0])
        if isinstance(item, Op):
            return item
        if isinstance(item, Const) or not is_float(item):
            return None
        if not is_memory(item):
            return item
        if isinstance(item.type, Tape):
            return self._find(item)
        return next((self._find(root) for root in self._aliases.roots(item) if is_float(root)), None)

    def _nodes(self, items: Iterable[Value | Op]) -> list[Hashable]:
        return [node for item in items if (node := self._node(item)) is not None]

    def _flow(self, sources: Iterable[Value | Op], targets: Iterable[Value | Op]) -> None:
        ends = self._nodes(targets)
        for source in self._nodes(sources) if ends else ():
            for target in ends:
                self._after[source].append(target)
                self._before[target].append(source)

    def _connect(self, op: Op) -> None:
        match op:
            case Prim(name):
                partials = PRIMITIVES[name].partials
                self._flow([arg for arg, partial in zip(op.args, partials, strict=False) if partial], op.results)
            case Load():
                self._flow([op.buffer], op.results)
            case Write():
                self._flow([op.value], [op.buffer])
            case Push():
                self._flow(op.args[1:], [op])
            case Pop():
                self._flow([op], op.results)
            case If():
                for result, *yields in zip(op.results, op.then.yields, op.otherwise.yields, strict=True):
                    self._flow(yields, [result])
            case Loop():
                for carried, final, init, following in zip(op.carried, op.finals, op.inits, op.nexts, strict=True):
                    self._flow([init, following], [carried])
                    self._flow([carried], [final])
            case Algebra():
                self._flow(op.args[1:], op.args[:1])
            case Call(inert=True):
                pass
            case Call() | Extern() | PythonCall():
                self._flow(op.args, [op])
                self._flow([op], [*op.results, *(write.buffer for write in self._aliases.writes([op]))])
            case _ if SEMANTICS[type(op)].derivative != "none":
                raise NotImplementedError(f"no derivative is known for {type(op).__name__}")

    def has(self, item: Value | Op) -> bool:
        """Whether a value, a call, or what a push or pop moves, is active."""
        node = self._node(item)
        return (node in self._varied and node in self._useful) or (isinstance(item, Value) and item in self._tapes)

    def is_varied(self, value: Value) -> bool:
        return self._node(value) in self._varied

    def is_useful(self, value: Value) -> bool:
        return self._node(value) in self._useful

    def path(self, call: Op) -> tuple[list[Site], list[Site]]:
        """The places that a derivative passes on its way to an active call, and on from it to an output."""

        def trail(previous: dict[Hashable, Hashable]) -> list[Site]:
            sites, node = [], previous[call]
            while node is not None:
                op = node.op if isinstance(node, Value) else node
                if isinstance(op, Op) and op.site:
                    sites.append(op.site)
                node = previous[node]
            return sites

        return trail(self._varied)[::-1], trail(self._useful)


def _reach(starts: list[Hashable], edges: dict[Hashable, list[Hashable]]) -> dict[Hashable, Hashable]:
    """Each node that can be reached, with the one before it on a shortest way there."""
    previous: dict[Hashable, Hashable] = dict.fromkeys(starts)
    queue = list(previous)
    for node in queue:
        for following in edges.get(node, ()):
            if following not in previous:
                previous[following] = node
                queue.append(following)
    return previous
