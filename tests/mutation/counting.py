"""Counts the work that generated C does, with no clock, and checks its scalar loads and stores.

    f = adnb.grad(adnb.compile(source).f)
    with counted(budget=100_000) as cost:
        f(x)
    cost.steps, cost.tape_bytes, cost.heap_bytes, cost.total

A function keeps the code that it was first built with, so make one for counting and call it nowhere else.
What the runtime does for threads, such as clearing a private copy of a sum, is not counted.
"""

import contextlib
import ctypes
import uuid
from unittest import mock

from adnb.compiler.backend import artefact, outlining, statements
from adnb.compiler.backend.code import site_string
from adnb.compiler.ir.operations import Access, Algebra, Loop, Move, View
from adnb.compiler.ir.values import ONE
from adnb.toolchain import c_compiler


class OverBudget(Exception):
    pass


class OutOfBounds(Exception):
    pass


class Cost(ctypes.Structure):
    """A step is an iteration of a loop, 8 bytes cleared or copied, or a multiplication in linear algebra.

    The bytes are all that were ever asked for. `total` is the steps, and one more for each 8 of those bytes.
    """

    _fields_ = [(name, ctypes.c_int64) for name in ("steps", "tape_bytes", "heap_bytes", "total", "budget", "strays")]


_COST = Cost()
# The C holds an address of this process. Flags are part of a cache key, so this one keeps that code from all others.
_FLAGS = (*c_compiler.OWN_FLAGS, "-O0", f"-DCOUNTED_BY={uuid.uuid4().hex}")
# Amounts are doubles, so that the size of an absurd array cannot wrap around.
_MACROS = f"""
#define COST ((struct {{ i64 {", ".join(name for name, _ in Cost._fields_)}; }} *){ctypes.addressof(_COST)})
static void stop(adnb_thread *t) {{ fail_with_ints(t, {site_string(None, error="RuntimeError", text="")}, 0, 0); }}
static void count(adnb_thread *t, i64 *counter, f64 amount, int per_step) {{
    i64 bounded = amount < 1e15 ? amount : 1e15;
    __atomic_fetch_add(counter, bounded, __ATOMIC_RELAXED);
    if (__atomic_add_fetch(&COST->total, bounded / per_step, __ATOMIC_RELAXED) > COST->budget) stop(t);
}}
#define STEPS(amount) count(t, &COST->steps, amount, 1);
#define BYTES(counter, amount) count(t, &COST->counter, amount, 8);
#define NOWHERE ((char *)(1L << 62))
#define INSIDE(condition) if (!(condition)) {{ COST->strays = 1; stop(t); }}
"""


class _CountedStatements(statements.Statements):
    def write(self):
        self.code.declare(_MACROS)
        self._loop_bodies = set()
        super().write()

    def _block(self, block, hand_over):
        if block in self._loop_bodies:
            self.code.line("STEPS(1)")
        super()._block(block, hand_over)

    def _op(self, op, product):
        code = self.code
        match op:
            case Loop():
                self._loop_bodies.add(op.body)
            case Move():
                code.line(f"STEPS({code.name(op.args[0])}.shape[0] * {_cell_bytes(op.args[0])} / 8)")
            case Algebra(name):
                # A product runs over the columns of its first factor, and the rest over the rows of a square matrix.
                matrix = code.name(op.args[0])
                inner = f"{code.name(op.args[1])}.shape[1]" if name.startswith("multiply") else f"{matrix}.shape[0]"
                code.line(f"STEPS(1.0 * {matrix}.shape[0] * {matrix}.shape[1] * {inner})")
            case Access() if all(value.lanes == 1 for value in (op.mask, *op.indices)):
                tests = [_within(code, op.buffer, *pair) for pair in enumerate(op.indices)]
                tests.append(f"(i64){code.name(op.buffer)}.data < (i64)NOWHERE / 2")
                code.line(f"INSIDE(!{code.name(op.mask)} || {' && '.join(tests)})")
        super()._op(op, product)
        if isinstance(op, View):
            self._bound_view(op)

    def _bound_view(self, op):
        code, view = self.code, self.code.name(op.result)
        for axis, start in enumerate(op.starts):
            if axis in op.axes:
                # A snapshot starts before its memory, so that it can be indexed as its original is.
                if op.steps[own := op.axes.index(axis)] is ONE:
                    code.line(f"{view}.shape[{own}] -= min_int({code.name(start)}, 0);")
            else:
                # A row that does not exist may be named, so long as nothing reaches into it.
                code.line(f"if (!{_within(code, op.args[0], axis, start)}) {view}.data = NOWHERE;")


def _within(code, buffer, axis, index):
    return f"within_int({code.name(index)}, {code.name(buffer)}.shape[{axis}])"


def _bytes(type, lanes):
    return max(1, getattr(type, "bits", 64) // 8) * lanes


def _cell_bytes(buffer):
    return _bytes(buffer.buffer.element, buffer.lanes)


def _write_alloc(code, op, storage, uses, original=statements.write_alloc):
    if storage != "stack":
        size = " * ".join([f"{_cell_bytes(op.result)}.0", *map(code.name, op.args)])
        code.line(f"BYTES(heap_bytes, {size})" + f" STEPS({size} / 8)" * op.zeroed)
    original(code, op, storage, uses)


def _write_pushes(code, ops, original=statements.write_pushes):
    code.line(f"BYTES(tape_bytes, {sum(_bytes(op.args[1].type, op.args[1].lanes) for op in ops)})")
    original(code, ops)


def _all_fields(code, value, uses):
    """A kernel is otherwise not told the lengths of its buffers."""
    return {"": code.type(value.type)}


@contextlib.contextmanager
def counted(budget=2**62):
    """Gives the `Cost` of the calls within, filled in as the block ends. Raises once its total passes `budget`."""
    cost = Cost(budget=int(budget))
    ctypes.pointer(_COST)[0] = cost
    writers = {"write_alloc": _write_alloc, "write_pushes": _write_pushes}
    with (
        mock.patch.multiple(statements, **writers),
        mock.patch.object(outlining, "needed_fields", _all_fields),
        mock.patch.object(artefact, "Statements", _CountedStatements),
        mock.patch.object(c_compiler, "OWN_FLAGS", _FLAGS),
    ):
        try:
            yield cost
        finally:
            ctypes.pointer(cost)[0] = _COST
            # The error that C raised may have been swallowed, by a loop that then ran again without threads.
            if cost.strays:
                raise OutOfBounds("a load or store lies outside its buffer")
            if cost.total > cost.budget:
                raise OverBudget(f"{cost.steps} steps, {cost.tape_bytes} bytes of tape and {cost.heap_bytes} of heap")
