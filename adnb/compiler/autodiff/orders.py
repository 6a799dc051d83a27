"""`core.with_order`: tells a library function, at compile time, how often a value has been differentiated.

The count is the length of a tuple of `None`s, which has no leaves. So each differentiation only has to name another
specialisation, and the code for a high order is not even checked until a derivative of that order is taken.
"""

from __future__ import annotations

from dataclasses import replace

from adnb.compiler.analysis.activity import Activity
from adnb.compiler.ir.operations import Call, Op
from adnb.language.recipes import with_written, written
from adnb.language.types import NONE, Tuple

_COUNTING = "/core:_counting"


def is_counting(op: Op) -> bool:
    """Such a call is inlined in the end, and has no derivative, so it need not keep a loop from being replayed."""
    return isinstance(op, Call) and written(op.callee).name == _COUNTING


def counted(op: Op, activity: Activity) -> Op:
    """The operation as it is after one more differentiation."""
    if not (isinstance(op, Call) and is_counting(op) and activity.is_varied(op.args[0])):
        return op
    witness, marks, *rest = written(op.callee).arguments
    assert isinstance(marks, Tuple)
    arguments = witness, replace(marks, items=(*marks.items, NONE)), *rest
    return replace(op, callee=with_written(op.callee, arguments=arguments))
