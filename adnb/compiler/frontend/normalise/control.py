"""Statements, with `break`, `continue` and `return` turned into plain regions.

Where just one arm of an `if` goes on, the rest of the block moves into that arm. Otherwise it runs under a flag:

    if a:                       if a: A                     if a:                   stop = if a: (yield b) else: false
        A; continue             else: B                         if b: continue      if not stop: B
    B                                                       B

Past `_NESTING` levels, both that and `elif` use flags alone, side by side, so depth does not grow with length.
"""

from __future__ import annotations

from functools import partial

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.normalise import arrays, fusion, places, views
from adnb.compiler.frontend.normalise.expressions import deferred, evaluate, is_cheap, locate, may_write, scalar, when
from adnb.compiler.frontend.normalise.frame import Frame, Leaves, undefined
from adnb.compiler.frontend.shapes import is_ragged
from adnb.compiler.ir.operations import Block, Print
from adnb.compiler.ir.values import FALSE, FOREVER, TRUE, Const, Value
from adnb.language.types import I64

_NESTING = 24


def block(frame: Frame, statements: list[tree.Statement], last: bool) -> None:
    """`last` says that nothing follows these statements in their loop or function."""
    pending = statements[::-1]
    while pending and not frame.failed and (running := frame[frame.running][0]) != FALSE:
        nests = frame.depth < _NESTING
        if running != TRUE:
            frame.at(pending[-1].node)
            guarded = _take(pending, until_jump=not nests)
            ends = last and not pending
            skipped = partial(frame.__setitem__, frame.running, [FALSE])
            frame.branch(running, partial(_resumed, frame, guarded, ends), skipped, ends)
        elif isinstance(statement := pending.pop(), tree.If):
            condition = scalar(frame, statement.condition)
            if straight := _without_branching(frame, statement, condition):
                pending += straight.statements[::-1]
            elif nests:
                rest = _take(pending) if _one_arm_jumps(statement) else []
                _if(frame, statement, condition, rest, last and not pending)
            else:
                _flat_chain(frame, statement, condition)
        else:
            _statement(frame, statement)


def _resumed(frame: Frame, statements: list[tree.Statement], last: bool) -> None:
    frame.resume()
    block(frame, statements, last)


def _take(pending: list[tree.Statement], until_jump: bool = False) -> list[tree.Statement]:
    """Removes the next statements from a stack: all of them, or those up to the first that may jump."""
    taken: list[tree.Statement] = []
    while pending and not (until_jump and taken and _may_jump(taken[-1])):
        taken.append(pending.pop())
    return taken


def _may_jump(statement: tree.Statement) -> bool:
    if isinstance(statement, tree.If):
        return statement.then.jumps or statement.otherwise.jumps
    return isinstance(statement, tree.Loop) and statement.returns


def _one_arm_jumps(statement: tree.If) -> bool:
    return any(arm.jumps and not arm.goes_on for arm in (statement.then, statement.otherwise))


def _without_branching(frame: Frame, statement: tree.If, condition: Value) -> tree.Suite | None:
    """The arm to continue with if no `If` is needed: the condition is constant, or `then` only raises (a `Check`)."""
    if isinstance(condition, Const):
        return statement.then if condition.value else statement.otherwise
    match statement.then.statements:
        case [tree.Raise() as failure] if all(map(is_cheap, failure.values)):
            _raise_unless(frame, frame.at(failure.node).prim("not", condition), failure)
            return statement.otherwise
    return None


def _if(frame: Frame, statement: tree.If, condition: Value, rest: list[tree.Statement], last: bool) -> None:
    def arm(suite: tree.Suite) -> None:
        block(frame, suite.statements + rest if suite.goes_on else suite.statements, last)

    frame.at(statement.node)
    frame.branch(condition, partial(arm, statement.then), partial(arm, statement.otherwise), last)


def _flat_chain(frame: Frame, first: tree.If, condition: Value) -> None:
    """Writes an `if` and its `elif`s in sequence, not nested. Each is tested only if no earlier one was true."""
    undecided: Value = TRUE
    statements: list[tree.Statement] = [first]
    while len(statements) == 1 and isinstance(link := statements[0], tree.If):
        taken = condition if link is first else when(frame, undecided, link.condition, FALSE)
        frame.at(link.node)
        frame.branch(taken, partial(_resumed, frame, link.then.statements, False), partial=True)
        undecided = frame.builder.prim("and", undecided, frame.builder.prim("not", taken))
        statements = link.otherwise.statements
    if statements:
        frame.branch(undecided, partial(_resumed, frame, statements, False), partial=True)
    if not first.then.goes_on and not first.otherwise.goes_on:
        frame[frame.running] = [FALSE]


def _raise_unless(frame: Frame, condition: Value, failure: tree.Raise) -> None:
    values = [scalar(frame, value) for value in failure.values]
    frame.at(failure.node).check(condition, failure.error, failure.text, values)


def _statement(frame: Frame, statement: tree.Statement) -> None:
    match statement:
        case tree.Update(node, target, value, before):
            place = locate(frame, target)
            frame[before] = places.read(frame, place, target)
            places.write(frame, place, target, evaluate(frame, value))
        case tree.AtomicAdd(node, target, value):
            place = locate(frame, target)
            places.add(frame, place, target, scalar(frame, value))
        case tree.Fill():
            _fill(frame, statement)
        case tree.Assign(node, target, value):
            source = evaluate(frame, value)
            places.write(frame, locate(frame, target), target, source)
        case tree.Loop():
            _loop(frame, statement)
        case tree.Evaluate(node, value):
            evaluate(frame, value)
        case tree.Print(node, text, values):
            arguments = [scalar(frame, value) for value in values]
            frame.at(node).emit(Print(text, args=arguments))
        case tree.Raise():
            _raise_unless(frame, FALSE, statement)
            frame.failed = True
        case tree.Continue(node, before):
            block(frame, before, last=False)
            frame[frame.running] = [FALSE]
        case tree.Break(node, before):
            block(frame, before, last=False)
            frame[frame.running] = frame[frame.go] = [FALSE]
        case tree.Return(node, result):
            if result is not None:
                frame[frame.result] = evaluate(frame, result)
            _return_if(frame, TRUE)


def _fill(frame: Frame, fill: tree.Fill) -> None:
    target, value = fill.target, fill.value
    source = (evaluate if may_write(target) or is_ragged(target.type) else deferred)(frame, value)
    buffers = evaluate(frame, target)
    b = frame.at(fill.node)
    if isinstance(source, fusion.Lazy):
        fusion.assign(b, views.sized(b, target.type, buffers[0]), source)
    else:
        arrays.fill(b, target.type, buffers, value.type, source)


def _return_if(frame: Frame, returned: Value) -> None:
    frame[frame.running] = [frame.builder.prim("not", returned)]
    if frame.go in frame.needed:
        frame[frame.go], frame[frame.returned] = frame[frame.running], [returned]


def _loop(frame: Frame, loop: tree.Loop) -> None:
    header = scalar(frame, loop.header)
    if loop.returns:
        frame[frame.result] = undefined(frame.result.type)
    carried = [variable for variable in loop.assigns if variable in frame]
    carried += [frame.returned, frame.result] * loop.returns
    inits = [leaf for variable in carried for leaf in frame[variable]]
    params = [Value(leaf.type, variable.name) for variable in carried for leaf in frame[variable]]

    outer, frame.needed = frame.needed, {frame.go, *carried}
    with frame.region(Block([Value(I64, loop.index.name if loop.index else "trip"), *params])) as region:
        _distribute(frame, carried, params)
        frame.resume()
        if loop.index:
            frame[loop.index] = region.block.params[:1]
        block(frame, loop.body.statements, last=True)
        (go,) = frame[frame.go]
        if loop.index is None:
            go = when(frame, go, loop.header, FALSE)
        region.block.yields = [go, *(leaf for variable in carried for leaf in frame[variable])]
    frame.needed = outer

    limit, enter = (header, TRUE) if loop.index else (FOREVER, header)
    finals = frame.at(loop.node).loop_(limit, enter, inits, region.block)[1:]
    for final, param in zip(finals, params, strict=True):
        final.name = param.name
    _distribute(frame, carried, finals)
    if loop.returns:
        _return_if(frame, frame[frame.returned][0] if loop.goes_on else TRUE)
    elif not loop.goes_on:
        frame.failed = True


def _distribute(frame: Frame, variables: list[tree.Variable], leaves: Leaves) -> None:
    start = 0
    for variable in variables:
        stop = start + len(frame[variable])
        frame[variable] = leaves[start:stop]
        start = stop
