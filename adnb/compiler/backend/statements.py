"""Blocks and control flow in C, and who owns each buffer.

Buffers are reference-counted. A block owns one reference to each buffer that its operations return, except views and
tables, and releases it at its end. A buffer that it yields is retained before that. One that cannot outlive its block
is put on the stack or in the arena, and is not counted.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby

from adnb.compiler.analysis.affine import Affine
from adnb.compiler.analysis.aliases import is_memory
from adnb.compiler.backend.arithmetic import fusions, write_primitive
from adnb.compiler.backend.code import Code, member, site_string, string
from adnb.compiler.backend.lifetimes import Free, shorten_lifetimes
from adnb.compiler.backend.memory import (
    apart,
    needed_fields,
    on_stack,
    write_access,
    write_alloc,
    write_move,
    write_reshape,
    write_table,
    write_view,
)
from adnb.compiler.backend.outlining import pieces, write_in_pieces
from adnb.compiler.backend.summation import block_work
from adnb.compiler.backend.tapes import write_pops, write_pushes
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import (
    ASSUMED_INDEX,
    Access,
    Algebra,
    Alloc,
    Apart,
    Block,
    Call,
    Check,
    Confirm,
    Dim,
    Extern,
    Held,
    If,
    Loop,
    Move,
    Op,
    OpenTape,
    ParallelFor,
    Pop,
    Prim,
    Print,
    Push,
    PythonCall,
    Reshapable,
    Reshape,
    Skip,
    Table,
    View,
    walk,
)
from adnb.compiler.ir.rewriter import fresh
from adnb.compiler.ir.uses import defined_in, escaping, free_values, holds_references, users
from adnb.compiler.ir.values import Const, Value
from adnb.language.layout import Buffer, scalar_of, words
from adnb.language.recipes import STRETCHED, Half

_COMBINE = {"float": {"add": "+", "min": "<", "max": ">"}, "int": {"add": "s", "min": "l", "max": "g"}}
_ELEMENT = {"f64": "d", "f32": "f", "i64": "l", "i32": "i", "b8": "?"}
_SHORT_LOOP = 1000


class Statements:
    """Writes one function. `links` gives each call's place in the artefact's table."""

    def __init__(self, code: Code, body: Block, links: dict[Call, int], recursive: bool) -> None:
        self.code = code
        self.body = body
        self.links = links
        self.recursive = recursive
        self.users = users(body)
        self.affine = Affine(body)
        self.escaping = escaping(body)
        shorten_lifetimes(body)

    def write(self) -> None:
        """Writes the body of a C function whose arguments and results are in the array `words`."""
        end = self._unpack(self.body.params, "words")
        self._block(self.body, lambda: self._pack(self.body.yields, "words", end, retain=True))

    def _unpack(self, values: Sequence[Value], array: str, start: int = 0) -> int:
        for value in values:
            if isinstance(value.type, Buffer):
                self.code.define(value)
                self.code.line(f"GET({self.code.name(value)}, {array} + {start});")
            else:
                self.code.define(value, f"{array}[{start}].{member(value.type)}")
            start += _words([value])
        return start

    def _pack(self, values: Sequence[Value], array: str, start: int = 0, retain: bool = False) -> None:
        for value in values:
            name = self.code.name(value)
            if isinstance(value.type, Buffer):
                self.code.line(f"PUT({array} + {start}, {name});" + f" RETAIN({name});" * retain)
            else:
                self.code.line(f"{array}[{start}].{member(value.type)} = {name};")
            start += _words([value])

    def _storage(self, op: Alloc, outlined: bool) -> str:
        if op.result in self.escaping or holds_references(op.result.type):
            return "heap"
        return "stack" if on_stack(op) and not outlined else "arena"

    def _block(self, block: Block, hand_over: Callable[[], None]) -> None:
        code = self.code
        groups = pieces(block)
        storage = {op: self._storage(op, len(groups) > 1) for op in block.ops if isinstance(op, Alloc)}
        mark = code.unique("mark") if "arena" in storage.values() else None
        if mark:
            code.line(f"char *{mark} = t->arena;")
        freed = {op.args[0] for op in block.ops if isinstance(op, Free)}
        owned = [
            value
            for op in block.ops
            if not isinstance(op, View | Reshape | Table) and not (isinstance(op, Alloc) and storage[op] == "stack")
            for value in op.results
            if (isinstance(value.type, Buffer) and value not in freed) or isinstance(op, OpenTape)
        ]

        def write(ops: list[Op]) -> None:
            products = fusions(code, Block(ops=ops), self.users)
            swallowed = set(products.values())
            for (kind, _), run in groupby(ops, lambda op: (type(op), isinstance(op, Push | Pop) and op.args[0])):
                if kind in (Push, Pop):
                    (write_pushes if kind is Push else write_pops)(code, list(run))
                    continue
                for op in run:
                    if isinstance(op, Alloc):
                        write_alloc(code, op, storage[op], self.users[op.result])
                    elif op not in swallowed:
                        self._op(op, products.get(op))

        if len(groups) > 1:
            write_in_pieces(code, groups, [*block.yields, *owned], write)
        else:
            write(block.ops)
        hand_over()
        for value in reversed(owned):
            name = code.name(value)
            code.line(f"RELEASE({name});" if isinstance(value.type, Buffer) else f"t->services->close_tape(t, {name});")
        if mark:
            code.line(f"t->arena = {mark};")

    def _op(self, op: Op, product: Prim | None) -> None:
        code = self.code
        match op:
            case Prim():
                write_primitive(code, op, product)
            case Access():
                write_access(code, op, product)
            case Check(error, text, args=[_, index, length]) if error == ASSUMED_INDEX:
                again, wrong = (
                    site_string(op.site, op.args[1:], error=x, text=text) for x in (STRETCHED, "IndexError")
                )
                self._check(op, f"within_int(~{code.name(index)}, {code.name(length)}) ? {again} : {wrong}")
            case Check(error, text):
                self._check(op, site_string(op.site, op.args[1:], error=error, text=text))
            case Dim(axis):
                code.define(op.result, f"{code.name(op.args[0])}.shape[{axis}]")
            case View():
                write_view(code, op)
            case Reshape() | Reshapable():
                write_reshape(code, op)
            case Algebra(name):
                self._algebra(op, op.args[:3] if name.startswith("solve") else op.args)
            case Move():
                write_move(code, op)
            case Free():
                code.line(f"RELEASE({code.name(op.args[0])});")
            case Table():
                write_table(code, op)
            case If():
                self._if(op)
            case Loop():
                self._loop(op)
            case Call():
                self._call(op)
            case ParallelFor():
                self._parallel_for(op)
            case Print(text):
                code.line(f"t->services->print(t, {site_string(op.site, op.args, text=text)}, {self._array(op.args)});")
            case Extern():
                self._extern(op)
            case PythonCall():
                self._python_call(op)
            case OpenTape():
                code.define(op.result, "t->services->open_tape(t)")
            case Held():
                code.define(op.results[0], "t->services->held(t)")
                code.define(op.results[1], "t->tape_budget")
            case Apart():
                code.define(op.result, apart(code, *op.args))
            case Skip(reason):
                note = site_string(op.site, reason=reason)
                place = code.skips.setdefault(note, len(code.skips))
                code.line(
                    f"if ({code.name(op.args[0])}) __atomic_store_n(&adnb_skipped[{place}], {note}, __ATOMIC_RELAXED);"
                )
            case Confirm():
                code.line(f"if (RARELY(!{code.name(op.args[0])})) t->services->fail_again(t);")
            case _:
                raise NotImplementedError(f"the back end has no C for the operation {type(op).__name__}")

    def _array(self, values: Sequence[Value]) -> str:
        return f"(adnb_word[]){{{', '.join(map(self.code.word, values))}}}" if values else "0"

    def _check(self, op: Check, site: str) -> None:
        condition, *values = op.args
        if len(values) <= 2 and all(member(value.type) == "i" for value in values):
            failure = f"fail_with_ints(t, {site}, {', '.join([*map(self.code.name, values), '0', '0'][:2])})"
        else:
            failure = f"t->services->fail(t, {site}, {self._array(values)})"
        self.code.line(f"if (RARELY(!{self.code.name(condition)})) {failure};")

    def _declare(self, values: Sequence[Value]) -> None:
        for value in values:
            for part in self.code.parts(value):
                self.code.define(value, part=part)

    def _assign(
        self, targets: Sequence[Value], values: Sequence[Value], declare: bool = False, move: bool = False
    ) -> None:
        """Assigns values to variables. A buffer is retained, unless `move` hands its reference to the target."""
        code = self.code
        for target, value in zip(targets, values, strict=True):
            for part in code.parts(target):
                if declare:
                    code.define(target, code.part(value, part, target), part)
                else:
                    code.line(f"{code.name(target, part)} = {code.part(value, part, target)};")
            if isinstance(target.type, Buffer) and not move:
                code.line(f"RETAIN({code.name(target)});")

    def _if(self, op: If) -> None:
        self._declare(op.results)
        for head, arm in ((f"if ({self.code.name(op.condition)})", op.then), ("else", op.otherwise)):
            if arm is op.then or arm.ops or arm.yields:
                with self.code.braces(head):
                    self._block(arm, lambda arm=arm: self._assign(op.results, arm.yields))  # type: ignore[misc]

    def _loop(self, op: Loop) -> None:
        code = self.code
        index, limit = code.name(op.index), code.name(op.limit)
        state, nexts, inits = op.carried, op.nexts, op.inits
        test = f"{index} >= 0" if op.backward else f"{index} < {limit}"
        if not op.counted:
            go = Value(op.args[1].type, "go")
            state, nexts, inits, test = [go, *state], op.body.yields, op.args[1:], f"{code.name(go)} && {test}"
        self._assign(state, inits, declare=True)
        code.define(op.index, f"{limit} - 1" if op.backward else "0")
        with code.braces(f"for (; {test}; {index}{'--' if op.backward else '++'})"):
            if _may_run_long(op, self.affine):
                code.line("ATTEND;")
            following = fresh(state)
            # A buffer that is carried on exactly once, as in a swap, keeps its reference: no retain and no release.
            moved = [value for value in state if nexts.count(value) == 1]

            def hand_over() -> None:
                for target, value in zip(following, nexts, strict=True):
                    self._assign([target], [value], declare=True, move=value in moved)

            self._block(op.body, hand_over)
            for value in state:
                if isinstance(value.type, Buffer) and value not in moved:
                    code.line(f"RELEASE({code.name(value)});")
            self._assign(state, following, move=True)
        if self.users[op.trips]:
            code.define(op.trips, limit if op.backward else index)
        self._assign(op.finals, op.carried, declare=True, move=True)

    def _call(self, op: Call) -> None:
        code, array = self.code, self.code.unique("words")
        if self.recursive:
            site = site_string(op.site, error="RecursionError", text="maximum recursion depth exceeded")
            code.line(
                f"if (RARELY((char *)__builtin_frame_address(0) < t->stack_limit)) fail_with_ints(t, {site}, 0, 0);"
            )
        code.line("ATTEND;")
        code.line(f"adnb_word {array}[{_words(op.args + op.results) or 1}];")
        self._pack(op.args, array)
        half = int(isinstance(op.callee, Half) and op.callee.backward)
        code.line(f"links[{self.links[op]}]->functions[{half}](t, {array});")
        self._unpack(op.results, array, _words(op.args))

    def _algebra(self, op: Algebra, operands: list[Value]) -> None:
        code, array = self.code, self.code.unique("operands")
        code.line(f"adnb_word {array}[{_words(operands)}];")
        self._pack(operands, array)
        call = f"t->services->algebra(t, ADNB_{op.name.upper()}, {scalar_of(op.args[0].buffer).bits}, {array})"
        self._evaluate(op, call)

    def _evaluate(self, op: Op, call: str) -> None:
        if op.results:
            self.code.define(op.result, call)
        else:
            self.code.line(f"{call};")

    def _extern(self, op: Extern) -> None:
        code, name = self.code, self.code.unique("extern")
        code.libraries[op.library] = None
        result = code.type(op.result.type) if op.results else "void"
        parameters = ", ".join(code.type(arg.type) for arg in op.args) or "void"
        # The symbol is given as an assembler name, so that it cannot clash with a C name in this file.
        code.declare(f"{result} {name}({parameters}) __asm__(SYMBOL_PREFIX {string(op.symbol)});")
        self._evaluate(op, f"{name}({', '.join(map(code.name, op.args))})")

    def _python_call(self, op: PythonCall) -> None:
        code, array = self.code, self.code.unique("operands")
        code.line(f"adnb_word {array}[{_words(op.args) or 1}];")
        self._pack(op.args, array)
        site = site_string(op.site, path=op.path, layout=op.layout)
        code.line(f"t->services->call_python(t, {site}, {string(self._leaves(op.args))}, {array});")

    def _leaves(self, values: Sequence[Value]) -> str:
        """Two letters for each, as abi.h has them."""
        elements = (_ELEMENT[self.code.type(v.buffer.element if is_memory(v) else v.type)] for v in values)
        ranks = (chr(48 + value.buffer.rank) if is_memory(value) else "/" for value in values)
        return "".join(map(str.__add__, elements, ranks))

    def _parallel_for(self, op: ParallelFor) -> None:
        code, outer_width = self.code, self.code.width
        (count, work, setup), (done, *totals) = op.args[:3], op.results
        may_fail = any(isinstance(inner, Check | Call | Confirm) for inner in walk(op.body))
        code.width = op.width
        if op.width > 1:
            code.headers["lanes.h"] = None
        blocks = block_work(op, code.lane_sums)
        if not (op.threads or may_fail or blocks):
            self._declare(totals)
            with code.braces():
                self._assign(op.body.params, [Const(count.type, 0), count, *op.sums], declare=True, move=True)
                self._block(op.body, lambda: self._assign(totals, op.body.yields))
            code.define(done, "1")
            code.width = outer_width
            return
        kernel, captured = self._kernel(op, blocks)
        code.width = outer_width
        sums, partials, arguments = code.unique("sums"), code.unique("partials"), code.unique("captured")
        code.line(f"adnb_word {sums}[{_words(op.sums) or 1}], {partials}[{len(totals) or 1}];")
        self._pack(op.sums, sums)
        code.line(f"struct {kernel} {arguments} = {{{', '.join(captured) or 0}}};")
        amounts = ", ".join(map(code.name, (count, work, setup)))
        service = f"t->services->parallel_for(t, &{kernel}, &{arguments}, {amounts}, {sums}, {partials})"
        direct = f"({kernel}_run(t, &{arguments}, 0, {code.name(count)}, {sums}, {partials}), 1)"
        small = [f"{code.name(work)} < t->thread_work"] * op.threads
        small += [f"ADNB_IS_ONE_BLOCK({blocks}, {amounts})"] * bool(blocks)
        code.define(done, service if may_fail else f"{' && '.join(small)} ? {direct} : {service}")
        self._unpack(totals, partials)

    def _kernel(self, op: ParallelFor, blocks: int) -> tuple[str, list[str]]:
        """Writes the body of a `ParallelFor` as an `adnb_kernel`, and gives its name and what it captures."""
        code, name, captured = self.code, self.code.unique("kernel"), free_values(op.body)
        uses = users(op.body)
        fields = {value: needed_fields(code, value, uses[value]) for value in captured}
        passed = {code.name(value) + field: type for value in captured for field, type in fields[value].items()}
        members = " ".join(f"{type} m{k};" for k, type in enumerate(passed.values()))
        code.declare(f"struct {name} {{ {members or 'char nothing;'} }};")
        begin, end, *sums = op.body.params
        parameters = f"const void *captured, i64 {code.name(begin)}, i64 {code.name(end)}, const adnb_word *sums"
        head = f"INTERNAL void {name}_run(adnb_thread *t, {parameters}, adnb_word *partials)"
        with code.function(head):
            for value in captured:
                code.define(value)
            for k, text in enumerate(passed):
                code.line(f"{text} = ((const struct {name} *)captured)->m{k};")
            self._unpack(sums, "sums")
            self._block(op.body, lambda: self._pack(op.body.yields, "partials"))
        combine = "".join(_COMBINE[v.scalar.kind][how] for v, how in zip(op.body.yields, op.combine, strict=True))
        description = (
            f'{name}_run, {string(self._leaves(sums))}, "{combine}", {op.banded:d}, {not op.threads:d}, {blocks}'
        )
        code.declare(f"static const adnb_kernel {name} = {{{description}}};")
        return name, list(passed)


def _words(values: Sequence[Value]) -> int:
    return sum(words(value.type) if isinstance(value.type, Buffer) else 1 for value in values)


def _may_run_long(loop: Loop, affine: Affine) -> bool:
    """Whether a loop must poll for Ctrl-C. An innermost one whose index steps through an array is bounded by memory."""
    if any(map(_may_be_slow, walk(loop.body))):
        return True
    if isinstance(loop.limit, Const) and loop.limit.value <= _SHORT_LOOP:
        return False
    indices = (index for op in loop.body.ops if isinstance(op, Access) for index in op.indices)
    starts = (affine.polynomial((made_by(index, "ramp") or [index])[0]) for index in indices)
    parts, local = filter(None, (affine.split(start, loop.index) for start in starts)), defined_in([loop])
    return not any(slope.constant and local.isdisjoint(affine.atoms_of(rest)) for slope, rest in parts)


def _may_be_slow(op: Op) -> bool:
    clears = isinstance(op, Alloc) and op.zeroed and not on_stack(op)
    return clears or isinstance(op, Loop | ParallelFor | Extern | PythonCall | Algebra | Move)
