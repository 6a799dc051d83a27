"""Loop predication: finds the checks in a loop that one test before it can stand for."""

from __future__ import annotations

from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.proofs import Prover, Test
from adnb.compiler.ir.folding import before_widening, made_by
from adnb.compiler.ir.operations import Check, If, Load, Loop, Op, Prim, walk
from adnb.compiler.ir.values import Value


def passing_checks(node: LoopNode, prover: Prover) -> set[Op]:
    """The checks that pass in every iteration."""
    found: set[Op] = set()
    for check in (op for op in walk(node.loop.body) if isinstance(op, Check)):
        tested, escapes = _range_test(check)
        if _is_expected(node, check, tested, skipped=not node.local.isdisjoint(escapes)):
            with prover.attempt():
                if tested and check.args[0] in node.local:
                    prover.require_within(prover.wrapping(tested[0]), tested[1])
                else:
                    prover.require(Test("true", (check.args[0],)))
                found.add(check)
    return found


def widened_indices(node: LoopNode, prover: Prover) -> dict[Op, Polynomial]:
    """The casts of int32s that do not wrap, and the indices that do not count from the end.

    They can be computed as plain sums of int64s, and so be seen to walk along memory.
    """
    found: dict[Op, Polynomial] = {}
    for op in walk(node.loop.body):
        narrow = before_widening(op.result) if isinstance(op, Prim) else None
        if narrow and narrow not in prover.affine.atoms_of(prover.affine.polynomial(narrow)):
            with prover.attempt():
                found[op] = prover.exact(narrow)
        elif isinstance(op, Prim) and op.name == "wrap_index":
            with prover.attempt():
                if op.result not in prover.affine.atoms_of(polynomial := prover.wrapping(op.result)):
                    found[op] = polynomial
    return found


def _is_expected(node: LoopNode, check: Check, tested: list[Value], skipped: bool) -> bool:
    """Whether a correct program is all but sure to pass a check throughout the range of the loops.

    If not, the test would fail and the loop would lose its fast version. `skipped` says that some iterations do not
    make the check.
    """
    affine = node.tree.affine
    polynomials = [affine.polynomial(value) for value in tested]
    moving = set(node.varying(*polynomials))
    for op, _ in node.path(check)[1:]:
        # Under a switch for the whole loop, an array that is not needed may well be empty.
        if isinstance(op, If) and (
            op.condition not in node.local or not moving or _may_protect(node, op.condition, moving)
        ):
            return False
        skipped |= isinstance(op, Loop) and (not op.counted or (op.limit in node.local and op.index not in moving))
    # Only the last iteration of a triangle tends to skip, and then `x[i + 1]` may be out of range, but not `x[i]`.
    return not skipped or polynomials[:1] == [affine.polynomial(node.loop.index)]


def _may_protect(node: LoopNode, condition: Value, atoms: set[Value], depth: int = 6) -> bool:
    """Whether a branch may be there to keep an index in range which depends on these atoms."""
    op = condition.op
    if not isinstance(op, Prim) or not depth:
        return not isinstance(op, Load)
    if op.name in ("not", "and", "or"):
        return any(_may_protect(node, arg, atoms, depth - 1) for arg in op.args)
    ints = (node.tree.affine.polynomial(arg) for arg in op.args if arg.scalar.kind == "int")
    return not atoms.isdisjoint(node.varying(*ints))


def _range_test(check: Check) -> tuple[list[Value], list[Value]]:
    """The index and the length that a check tests, if it does, and the other conditions on which it passes.

    One that was hoisted from inner loops passes also if any of them is empty.
    """
    conditions = _alternatives(check.args[0])
    for condition in conditions:
        if test := made_by(condition, "within"):
            return test, [other for other in conditions if other is not condition]
    return [], conditions[:-1]


def _alternatives(condition: Value) -> list[Value]:
    either = made_by(condition, "or")
    return [each for side in either for each in _alternatives(side)] if either else [condition]
