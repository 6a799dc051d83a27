"""IR as text. Values are numbered in order of appearance, so the same function always prints the same."""

from __future__ import annotations

from collections import Counter
from dataclasses import fields

from adnb.compiler.ir.operations import Access, Block, Call, Function, If, Loop, Op, Prim, Write
from adnb.compiler.ir.values import FOREVER, TRUE, Const, Value
from adnb.language.recipes import Half, artefact_name

_COMMON = {field.name for field in fields(Op)}


def show(function: Function) -> str:
    printer = Printer()
    printer.lines.append(f"def {function.name}({printer.declare(function.body.params, typed=True)}):")
    printer.block(function.body, 1, "return")
    return "\n".join(printer.lines)


class Printer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._names: dict[Value, str] = {}
        self._taken: Counter[str] = Counter()

    def name(self, value: Value) -> str:
        if isinstance(value, Const):
            return repr(value.value)
        if value not in self._names:
            count = self._taken[value.name]
            self._taken[value.name] += 1
            self._names[value] = f"{value.name}.{count}" if count and value.name else value.name or f"v{count}"
        return self._names[value]

    def names(self, values: list[Value]) -> str:
        return ", ".join(map(self.name, values))

    def declare(self, values: list[Value], typed: bool = False) -> str:
        return ", ".join(
            self.name(v) + (f": {v.type}" if typed else "") + (f" @{v.lanes}" if v.lanes > 1 else "") for v in values
        )

    def block(self, block: Block, depth: int, keyword: str = "yield") -> None:
        start = len(self.lines)
        for op in block.ops:
            self._op(op, depth)
        if block.yields or len(self.lines) == start:
            self.lines.append("    " * depth + f"{keyword} {self.names(block.yields)}".rstrip())

    def _op(self, op: Op, depth: int) -> None:
        indent = "    " * depth
        text = self._describe(op)
        typed = not isinstance(op, Prim | If | Loop | Access) or (isinstance(op, Prim) and op.name == "cast")
        results = f"{self.declare(op.results, typed)} = " if op.results else ""
        self.lines.append(indent + results + text + (":" if op.blocks else ""))
        for position, block in enumerate(op.blocks):
            if position and (block.ops or block.yields):
                self.lines.append(f"{indent}else:")
            if not position or block.ops or block.yields:
                self.block(block, depth + 1)

    def _describe(self, op: Op) -> str:
        match op:
            case Prim(name):
                return f"{name}({self.names(op.args)})" + "  # pinned" * op.pinned
            case Access():
                cell = f"{self.name(op.buffer)}[{self.names(op.indices)}]"
                value = f", {self.name(op.value)}" if isinstance(op, Write) else ""
                mask = "" if op.mask == TRUE else f" where {self.name(op.mask)}"
                return f"{type(op).__name__.lower()}({cell}{value}){mask}"
            case Call(callee):
                sweep = (".backward" if callee.backward else ".forward") if isinstance(callee, Half) else ""
                return f"call {artefact_name(callee)}{sweep}({self.names(op.args)})"
            case If():
                return f"if {self.name(op.condition)}"
            case Loop(backward, promised):
                text = (
                    f"{op.role} ".lstrip() + "simd " * promised + "backward " * backward + f"loop {self.name(op.index)}"
                )
                text += "" if op.limit == FOREVER else f" < {self.name(op.limit)}"
                text += "" if op.counted else f" while {self.name(op.args[1])}"
                pairs = [f"{self.declare([c])} = {self.name(i)}" for c, i in zip(op.carried, op.inits, strict=True)]
                return text + (f" carrying {', '.join(pairs)}" if pairs else "")
        extras = [f"{f.name}={getattr(op, f.name)!r}" for f in fields(op) if f.name not in _COMMON]
        params = f" as {self.declare(op.blocks[0].params)}" if op.blocks else ""
        return f"{type(op).__name__.lower()}({', '.join([*map(self.name, op.args), *extras])}){params}"
