"""Templates: after an edit that changes only numbers, the last translation is filled in again and no pass runs.

This is a verifying trace. The passes are a function of the front end's IR, and they handle most floats as tokens: they
compare them by identity and fold them with one another, but never look at them (see `ir.values.Ordinary`). So they
would do just the same with other numbers, provided that

- the IR is the same apart from those numbers;
- no number that a pass looked at, or made itself, has changed;
- the folds give numbers of the same kinds, and the same results where those are not ordinary floats; and
- numbers that were equal still are, and no others.

The result is then the very C that the passes would have written. With ADNB_VERIFY they run, and that is checked.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

from adnb.compiler.ir.folding import evaluated
from adnb.compiler.ir.operations import Function, walk
from adnb.compiler.ir.values import Const, NumberLog, Ordinary, Value
from adnb.language.recipes import Written
from adnb.language.signatures import Signature
from adnb.language.target import Constant, Template

_STRUCTURE = ("args", "results", "blocks", "guard")


class Source(NamedTuple):
    shape: str
    numbers: tuple[Const, ...]


def source_of(function: Function, signature: Signature) -> Source:
    """A function straight from the front end, as a hash of all but its ordinary floats, and those."""
    places: dict[Value, object] = {}
    numbers: list[Const] = []

    def place(value: Value) -> object:
        """A value is described where it is first met, and numbered after that."""
        if value in places:
            return places[value]
        places[value] = len(places)
        if isinstance(value, Ordinary):
            numbers.append(value)
            return value.type, "ordinary"
        return value.type, [value.value] if isinstance(value, Const) else value.name

    def each(values: Iterable[Value]) -> list[object]:
        return list(map(place, values))

    words: list[object] = [signature, each(function.body.params)]
    for op in walk(function.body):
        details = [detail for field, detail in vars(op).items() if field not in _STRUCTURE]
        blocks = [(each(block.params), len(block.ops), each(block.yields)) for block in op.blocks]
        words.append((type(op).__name__, details, each(op.args), each(op.results), blocks))
    words.append(each(function.body.yields))
    marks = (function.as_in_python, function.unsigned, function.fitted, function.powers)
    words += [[k for k, value in enumerate(places) if value in marked] for marked in marks]
    words += [each(pair) for pair in function.powers.values()]
    return Source(hashlib.sha256(repr(words).encode()).hexdigest(), tuple(numbers))


def template_of(
    sources: dict[Written, Source], log: NumberLog, ties: str, holes: Iterable[Const], pieces: Iterable[str]
) -> Template:
    """`log` may cover other artefacts too. Their numbers count as fixed."""
    movable = {number for source in sources.values() for number in source.numbers}
    fixed, folds = dict(log.fixed), []
    for (name, type, args), result in log.folds.items():
        if not movable.isdisjoint(args):
            folds.append((name, type, _plain(args), _plain([result])[0] if result else None))
            movable.update([result] if isinstance(result, Ordinary) else [])
        elif isinstance(result, Ordinary):
            fixed[result] = None
    described = tuple((recipe, shape, _plain(numbers)) for recipe, (shape, numbers) in sources.items())
    return Template(described, _plain(fixed), tuple(folds), ties, _plain(holes), tuple(pieces))


def numbers_for(template: Template, source: Callable[[Written], Source]) -> list[Const] | None:
    """What goes in a template's holes for the present sources, if it serves them."""
    new = {number: number for number in _rich(template.fixed)}

    def becomes(before: Const | None, after: Const | None) -> bool:
        if isinstance(before, Ordinary) and isinstance(after, Ordinary):
            return new.setdefault(before, after) is after
        return before is after

    for recipe, shape, numbers in template.sources:
        present = source(recipe)
        if present.shape != shape or not all(map(becomes, _rich(numbers), present.numbers)):
            return None
    for name, type, args, result in template.folds:
        operands = [new.setdefault(arg, arg) for arg in _rich(args)]
        if not becomes(result and Const(*result), evaluated(name, type, operands)):
            return None
    holes = [new.setdefault(hole, hole) for hole in _rich(template.holes)]
    return holes if len(set(new.values())) == len(new) else None


def _plain(numbers: Iterable[Const]) -> tuple[Constant, ...]:
    return tuple((number.scalar, number.value) for number in numbers)


def _rich(numbers: Iterable[Constant]) -> list[Const]:
    return [Const(*number) for number in numbers]
