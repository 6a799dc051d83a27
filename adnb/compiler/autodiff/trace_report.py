"""The plan of a tape, in words: what each branch and each iteration stores, in bytes."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from adnb.compiler.autodiff.payloads import Payload
from adnb.compiler.autodiff.traces import Plan
from adnb.compiler.ir.operations import Algebra, Block, Call, If, Load, Loop, Prim, walk
from adnb.compiler.ir.uses import base
from adnb.compiler.ir.values import Value
from adnb.language.layout import Buffer, words
from adnb.language.recipes import artefact_name
from adnb.language.source import Site
from adnb.language.types import BOOL

Line = Callable[[Site | None], str]


def describe_plan(plan: Plan, line: Line) -> str:
    function = plan.linearised.function
    payload = plan.payloads[function.body]
    head = f"{function.name}: " + (f"each call stores {_stored(payload)}" if payload.saved else "stores 0 bytes itself")
    return "\n".join([head, *_block(plan, function.body, line, "    ")])


def _block(plan: Plan, block: Block, line: Line, indent: str) -> Iterator[str]:
    for op in block.ops:
        if op not in plan.linearised.pullbacks:
            continue
        if isinstance(op, Call):
            yield f"{indent}call of {artefact_name(op.callee)} at {line(op.site)}"
        if isinstance(op, Algebra):
            names = [base(op.args[k]).name for k in plan.linearised.pullbacks[op].copied]
            saved = " and ".join(f"`{name}`" if name else "a temporary" for name in names)
            yield f"{indent}{op.name} at {line(op.site)}: " + (
                f"saves a copy of {saved}" if saved else "copies nothing"
            )
        if not isinstance(op, If | Loop):
            continue
        trace, payloads = plan.traces[op], [plan.payloads[inner] for inner in op.blocks]
        if isinstance(op, If):
            text = f"branch at {line(op.site)}: its arms store {' and '.join(map(_stored, payloads))}"
        else:
            text = f"loop at {line(op.site)}: each iteration stores {_stored(plan.payloads[trace.state or op.body])}"
            text += ", and what the loops within it do" * _has_inner_tape(plan, op)
        yield (
            indent
            + text
            + {"at once": "; reversed at once", "replay": "; run again in reverse", "store": ""}[trace.how]
        )
        if trace.checkpoints:
            yield f"{indent}    past its share of the memory budget, it keeps states and recomputes"
        for snapshot in trace.snapshots:
            yield f"{indent}    before it, the part of `{snapshot.buffer.name}` that it reads is copied"
        for inner in op.blocks:
            yield from _block(plan, inner, line, indent + "    ")


def _has_inner_tape(plan: Plan, loop: Loop) -> bool:
    inner = (op for op in walk(loop.body) if isinstance(op, Loop) and op in plan.traces)
    kept = plan.traces[loop].how == "store"
    return kept and any(plan.traces[op].how == "store" and plan.payloads[op.body].saved for op in inner)


def _stored(payload: Payload) -> str:
    saved = payload.saved if payload.storage in ("array", "stack") else []
    scratch = [value for value, array in payload.arrays.items() if array.in_place]
    saved = [value for value in saved if value not in scratch]
    total = sum(8 * words(v.type) if isinstance(v.type, Buffer) else v.scalar.bits // 8 for v in saved)
    text = f"{total} byte{'s' * (total != 1)}" + (f" ({', '.join(map(_called, saved))})" if saved else "")
    return text + "".join(f" and the cells of {value.name or 'a temporary'}" for value in scratch)


def _called(value: Value) -> str:
    op = value.op
    if isinstance(value.type, Buffer):
        return f"a reference to {value.name or 'an array'}"
    if value.type == BOOL:
        return "a tag"
    if isinstance(op, Loop) and value is op.trips:
        return "a trip count"
    if value.name or not isinstance(op, Prim | Load):
        return value.name or "a result"
    return f"a cell of {op.buffer.name}" if isinstance(op, Load) else f"a result of {op.name}"
