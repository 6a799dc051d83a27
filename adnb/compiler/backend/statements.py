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
    on_stack,
    write_access,
    write_alloc,
    write_move,
    write_reshape,
    write_table,
    write_view,
)
from adnb.compiler.backend.outlining import Frame, groups_of, outline, outlined_nests
from adnb.compiler.backend.pieces import Draft
from adnb.compiler.backend.summation import block_work, compensate_sums, lane_sums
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
from adnb.compiler.ir.uses import defined_in, escaping, holds_references, users
from adnb.compiler.ir.values import ZERO, Const, Value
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
        self._prepare()
        self.users = users(body)
        self.affine = Affine(body)
        self.escaping = escaping(body)
        shorten_lifetimes(body)
        self.outlined = outlined_nests(body, recursive, self._is_kernel)

    def _prepare(self) -> None:
        """The last changes to the IR."""
        self.code.lane_sums = lane_sums(self.body)
        compensate_sums(self.body)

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

    def _declare_words(self, array: str, values: Sequence[Value]) -> None:
        self.code.line(f"adnb_word {array}[{_words(values) or 1}];")
        self._pack(values, array)

    def _storage(self, op: Alloc, outlined: bool) -> str:
        if op.result in self.escaping or holds_references(op.result.type):
            return "heap"
        return "stack" if on_stack(op) and not outlined else "arena"

    def _block(self, block: Block, hand_over: Callable[[], None]) -> None:
        code = self.code
        groups = groups_of(block)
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
                        self._alloc(op, storage[op])
                    elif op in self.outlined:
                        self._outline(op)
                    elif op not in swallowed:
                        self._op(op, products.get(op))

        if len(groups) > 1:
            outline(code, groups, [*block.yields, *owned], write)
        else:
            write(block.ops)
        hand_over()
        for value in reversed(owned):
            name = code.name(value)
            code.line(f"RELEASE({name});" if isinstance(value.type, Buffer) else f"t->services->close_tape(t, {name});")
        if mark:
            code.line(f"t->arena = {mark};")

    def _alloc(self, op: Alloc, storage: str) -> None:
        write_alloc(self.code, op, storage, self.users[op.result])

    def _outline(self, op: Op) -> None:
        code = self.code
        needed = [x for x in op.results if self.users[x] or isinstance(x.type, Buffer)]
        if not isinstance(op, Loop) or isinstance(op.limit, Const):
            outline(code, [[op]], needed, lambda _: self._op(op, None))
            return
        # Often no iterations are left over, and then the call is not worth making.
        code.define_all(*needed)
        with code.braces(f"if ({code.name(op.limit)} > 0)"):
            outline(code, [[op]], needed, lambda _: self._op(op, None), declare=False)
        with code.braces("else"):
            untouched = dict(zip(op.results, [ZERO, *op.inits], strict=True))
            self._assign(needed, [untouched[x] for x in needed])

    def _op(self, op: Op, product: Prim | None) -> None:
        code = self.code
        match op:
            case Prim():
                write_primitive(code, op, product)
            case Access():
                write_access(code, op, product)
            case Check(error, text, args=[_, index, length]) if error == ASSUMED_INDEX:
                again, wrong = (code.site(op.site, op.args[1:], error=x, text=text) for x in (STRETCHED, "IndexError"))
                self._check(op, f"within_int(~{code.name(index)}, {code.name(length)}) ? {again} : {wrong}")
            case Check(error, text):
                self._check(op, code.site(op.site, op.args[1:], error=error, text=text))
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
                code.line(f"t->services->print(t, {code.site(op.site, op.args, text=text)}, {self._array(op.args)});")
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
                place = code.skips.setdefault(site_string(op.site, reason=reason), len(code.skips))
                slot, note = code.table_entry("const char *", "adnb_skipped", place), code.site(op.site, reason=reason)
                code.line(f"if ({code.name(op.args[0])}) __atomic_store_n(&{slot}, {note}, __ATOMIC_RELAXED);")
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
        self.code.define_all(*op.results)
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
                self._poll(op)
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

    def _poll(self, op: Op) -> None:
        code = self.code
        attend = code.placed(op.site, "t->services->attend(t)")
        code.line("ATTEND;" if code.pieces.is_for_reading else f"if (RARELY(t->attention)) {attend};")

    def _call(self, op: Call) -> None:
        code, array = self.code, self.code.unique("words")
        if self.recursive:
            site = code.site(op.site, error="RecursionError", text="maximum recursion depth exceeded")
            code.line(
                f"if (RARELY((char *)__builtin_frame_address(0) < t->stack_limit)) fail_with_ints(t, {site}, 0, 0);"
            )
        self._poll(op)
        code.line(f"adnb_word {array}[{_words(op.args + op.results) or 1}];")
        self._pack(op.args, array)
        half = int(isinstance(op.callee, Half) and op.callee.backward)
        callee = code.table_entry("const adnb_artefact *", "links", self.links[op])
        code.line(self._for_tracebacks(op, f"{callee}->functions[{half}](t, {array});"))
        self._unpack(op.results, array, _words(op.args))

    def _for_tracebacks(self, op: Call, call: str) -> str:
        if self.recursive or self.code.pieces.is_for_reading or not (op.site and op.site.node):
            return call
        scope = "t->scopes[min_int(t->depth, ADNB_SCOPES - 1)]"
        return f"{scope}.site = {self.code.site(op.site)}; t->depth++; {call} t->depth--;"

    def _algebra(self, op: Algebra, operands: list[Value]) -> None:
        code, array = self.code, self.code.unique("operands")
        self._declare_words(array, operands)
        call = f"t->services->algebra(t, ADNB_{op.name.upper()}, {scalar_of(op.args[0].buffer).bits}, {array})"
        self._evaluate(op, code.placed(op.site, call))

    def _evaluate(self, op: Op, call: str) -> None:
        if op.results:
            self.code.define(op.result, call)
        else:
            self.code.line(f"{call};")

    def _extern(self, op: Extern) -> None:
        code = self.code
        result = code.type(op.result.type) if op.results else "void"
        type = f"__typeof__({result} ({', '.join(code.type(arg.type) for arg in op.args) or 'void'}))"
        name = code.externs.setdefault((op.library, op.symbol, type), f"extern_{len(code.externs)}")
        self._evaluate(op, f"{code.constant(f'{type} *', name)}({', '.join(map(code.name, op.args))})")

    def _python_call(self, op: PythonCall) -> None:
        code, array = self.code, self.code.unique("operands")
        self._declare_words(array, op.args)
        site = code.site(op.site, path=op.path, layout=op.layout)
        code.line(f"t->services->call_python(t, {site}, {string(self._leaves(op.args))}, {array});")

    def _leaves(self, values: Sequence[Value]) -> str:
        """Two letters for each, as abi.h has them."""
        elements = (_ELEMENT[self.code.type(v.buffer.element if is_memory(v) else v.type)] for v in values)
        ranks = (chr(48 + value.buffer.rank) if is_memory(value) else "/" for value in values)
        return "".join(map(str.__add__, elements, ranks))

    def _is_kernel(self, op: ParallelFor) -> bool:
        """Whether it needs the runtime. Otherwise it is written where it stands."""
        return bool(op.threads or block_work(op, self.code.lane_sums) or _may_fail(op))

    def _parallel_for(self, op: ParallelFor) -> None:
        code, outer_width = self.code, self.code.width
        (count, work, setup), (done, *totals) = op.args[:3], op.results
        code.width = op.width
        if op.width > 1:
            code.headers["lanes.h"] = None
        if not self._is_kernel(op):
            code.define_all(*totals)
            with code.braces():
                self._assign(op.body.params, [Const(count.type, 0), count, *op.sums], declare=True, move=True)
                self._block(op.body, lambda: self._assign(totals, op.body.yields))
            code.define(done, "1")
            code.width = outer_width
            return
        frame, blocks = Frame(code, [op.body]), block_work(op, code.lane_sums)
        piece = self._kernel(op, frame)
        run, code.width = piece.symbol, outer_width
        sums, partials, captured = code.unique("sums"), code.unique("partials"), frame.declare()
        code.line(f"adnb_word {sums}[{_words(op.sums) or 1}], {partials}[{len(totals) or 1}];")
        self._pack(op.sums, sums)
        frame.save(captured, frame.taken[0])
        code.pass_sites(captured, piece)
        combine = "".join(_COMBINE[v.scalar.kind][how] for v, how in zip(op.body.yields, op.combine, strict=True))
        description = (
            f'{run}, {string(self._leaves(op.sums))}, "{combine}", {op.banded:d}, {not op.threads:d}, {blocks}'
        )
        kernel = code.constant("const adnb_kernel *", f"&(const adnb_kernel){{{description}}}")
        amounts = ", ".join(map(code.name, (count, work, setup)))
        call = code.placed(
            op.site, f"t->services->parallel_for(t, {kernel}, {captured}, {amounts}, {sums}, {partials})"
        )
        if not _may_fail(op):
            small = [f"{code.name(work)} < t->thread_work"] * op.threads
            small += [f"ADNB_IS_ONE_BLOCK({blocks}, {amounts})"] * bool(blocks)
            direct = (
                f"{code.constant('kernel_function *', run)}(t, {captured}, 0, {code.name(count)}, {sums}, {partials})"
            )
            call = f"{' && '.join(small)} ? ({direct}, 1) : {call}"
        code.define(done, call)
        self._unpack(totals, partials)

    def _kernel(self, op: ParallelFor, frame: Frame) -> Draft:
        """Writes the body of a `ParallelFor` as an `adnb_kernel.run`."""
        code, (begin, end, *sums) = self.code, op.body.params
        parameters = "const void *captured, i64 begin, i64 end, const adnb_word *sums, adnb_word *partials"
        with code.function("kernel", parameters, frame="captured") as kernel:
            code.define(begin, "begin")
            code.define(end, "end")
            frame.load("captured", frame.taken[0])
            self._unpack(sums, "sums")
            self._block(op.body, lambda: self._pack(op.body.yields, "partials"))
        return kernel


def _may_fail(op: ParallelFor) -> bool:
    return any(isinstance(inner, Check | Call | Confirm) for inner in walk(op.body))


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
