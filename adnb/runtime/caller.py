"""A compiled function as Python calls it: from the arguments given to the value returned."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from adnb.language.layout import Buffer, Leaf, leaves, types_along
from adnb.language.recipes import Axis, FixedLength
from adnb.language.signatures import Parameter, Signature
from adnb.language.source import Site
from adnb.language.types import UNKNOWN, Array, Callable, Scalar, Struct, Type, make_ragged
from adnb.language.variants import Choice, LengthChooser, Shape, Variant, is_small
from adnb.runtime._native import Dispatcher, Entry, Stretched
from adnb.runtime.aliasing import LeafAccess, aliased_groups, find_uses, sharing
from adnb.runtime.argument_buffers import ArgumentBuffer, Slot
from adnb.runtime.arguments import NeedsRagged, Splitter
from adnb.runtime.coercion import ArgumentError
from adnb.runtime.copy_in_out import CopyInOut
from adnb.runtime.default_outputs import FastDefaultOutputs, default_output, is_returned
from adnb.runtime.library import Library
from adnb.runtime.reports import Reporter
from adnb.runtime.results import assemble, dereferenced
from adnb.runtime.shapes import Number, default_strides
from adnb.runtime.shortcuts import LEFT_OUT, Shortcut, describe_leaf, make_shortcut, trailing_defaults, with_bounds

__all__ = ["LEFT_OUT", "Binding", "Caller", "default_strides", "python_signature"]

_MOST_SHORTCUTS = 8


class Binding(Protocol):
    """The runtime's interface to the build. `ragged` lists the `origin`s of parameters given unequal rows."""

    @property
    def name(self) -> str: ...

    def signature(self, ragged: tuple[int, ...] = ()) -> Signature: ...

    def source_signature(self, ragged: tuple[int, ...]) -> Signature:
        """That of the function that the user wrote, which `origin`s refer to."""

    def scratch_axes(self, ragged: tuple[int, ...]) -> Collection[Axis]:
        """The axes of that function's arguments that size an array which is allocated in a loop."""

    def library(self, variant: Variant, small: bool) -> Library:
        """The machine code, built if need be. `small` says that the call which needs it may be a trial run."""

    def locate(self, site: Site) -> tuple[str, int, str]:
        """A file name that linecache knows, the line, and the function."""

    def python_class(self, name: str) -> Any:
        """The class of an object in a result, or None."""


class Caller(Dispatcher):
    """Calls a function. It first consults the binding on the first call, and caches the answers until `forget`."""

    def __init__(self, binding: Binding, base: Variant | None = None) -> None:
        # These names are mangled so that they cannot clash with a subclass's.
        self.__binding = binding
        self.__base = base or Variant()
        """What all of its variants have in common."""
        Caller.forget(self)

    def forget(self) -> None:
        self.__fallbacks: dict[Variant, Caller] = {}
        self.__forget_artefacts()

    def __forget_artefacts(self) -> None:
        self.__layouts: dict[tuple[int, ...], _Layout] = {}
        self.__latest: Variant | None = None
        self._drop_shortcuts()

    def _latest_variant(self) -> Variant | None:
        """The one that made the last call."""
        return shortcut.variant if (shortcut := self._shortcut) else self.__latest

    def _library_for(self, shapes: Sequence[Shape]) -> Library:
        """Builds what a call on separate arrays tries first, given the shape of each leaf of the arguments."""
        layout = self.__layout(self.__layouts, ())
        return layout.artefact(layout.chooser.choose(shapes), shapes).library

    def __layout(self, layouts: dict[tuple[int, ...], _Layout], ragged: tuple[int, ...]) -> _Layout:
        return layouts.get(ragged) or layouts.setdefault(
            ragged, _Layout(self.__binding, self.__base._replace(ragged=ragged))
        )

    def _call_in_full(self, arguments: tuple[Any, ...], keywords: dict[str, Any] | None) -> Any:
        epoch, layouts, ragged = self._epoch, self.__layouts, tuple[int, ...]()
        if not keywords and (layout := layouts.get(())) and (filled := layout.default_outputs.filled(arguments)):
            result = Dispatcher.__call__(self, *filled[0])
            return layout.returned(result, [cells if cells.ndim else cells.item() for cells in filled[1]])
        while True:
            layout = self.__layout(layouts, ragged)
            try:
                values = layout.bind(arguments, keywords or {})
                if keywords:
                    return Dispatcher.__call__(self, *values)
                try:
                    return layout.call(values)
                finally:
                    # A redefinition during the call may have made all this stale.
                    if layouts is self.__layouts and layout.latest:
                        self.__note(epoch, *layout.latest)
            except Stretched:
                again = self._call_stretched
            except MemoryError:
                if keywords or not layout.capped:
                    raise
                again = self._call_recomputing
            except FloatingPointError:
                if keywords or not layout.speculative:
                    raise
                again = self._call_guarded
            except ArgumentError as error:
                origin = layout.origin_to_make_ragged(error.parameter) if isinstance(error, NeedsRagged) else None
                if origin is None:
                    raise error.kind(f"{self.__binding.name}(): {error}") from None
                ragged = tuple(sorted((*ragged, origin)))
                continue
            return again(tuple(values))

    def __note(self, epoch: int, variant: Variant, shortcut: Shortcut | None) -> None:
        self.__latest, known = variant, self._shortcuts
        if shortcut and shortcut not in known:
            known = (shortcut, *known)[:_MOST_SHORTCUTS]
        self._keep_shortcuts(epoch, shortcut, known)

    def _call_guarded(self, arguments: tuple[Any, ...]) -> Any:
        """Repeats a call that gave a NaN, with guards. They change no other result, so later calls keep them."""
        self.__base = self.__base._replace(guarded=True)
        self.__forget_artefacts()
        return Dispatcher.__call__(self, *arguments)

    def _call_recomputing(self, arguments: tuple[Any, ...]) -> Any:
        """Repeats, with checkpoints, a call whose tape outgrew the budget. The first try has written nothing yet."""
        return self.__fall_back(self.__base._replace(guarded=False, recomputing=True), arguments)

    def _call_stretched(self, arguments: tuple[Any, ...]) -> Any:
        """Repeats a call that broadcasts a length of 1. That variant may round otherwise, so no call starts with it."""
        return self.__fall_back(self.__base._replace(guarded=False, stretched=True), arguments)

    def __fall_back(self, base: Variant, arguments: tuple[Any, ...]) -> Any:
        fallbacks = self.__fallbacks
        fallback = fallbacks.get(base) or fallbacks.setdefault(base, Caller(self.__binding, base))
        try:
            return fallback(*arguments)
        finally:
            if fallbacks is self.__fallbacks:
                self.__latest = fallback._latest_variant()
                self._keep_shortcuts(self._epoch, None)


class _Artefact(NamedTuple):
    variant: Variant
    library: Library
    entry: Entry
    accesses: list[LeafAccess]
    exclusive: list[LeafAccess]
    shortcut: Shortcut | None
    globals: list[Any]
    """Those that an argument which it writes may not overlap."""


class _Layout:
    """The function, with some parameters ragged or none. It has an artefact for each choice of lengths, and one for
    aliases.
    """

    def __init__(self, binding: Binding, base: Variant) -> None:
        self._binding = binding
        self._base = base
        self._signature = binding.signature(base.ragged)
        self._parameters = {k: p for k, p in enumerate(self._signature.parameters) if not isinstance(p.type, Callable)}
        self._result_leaves = [] if self._signature.result is None else leaves(self._signature.result)
        self._strides = default_strides(self._signature)
        self._artefacts: dict[tuple[FixedLength, ...] | None, _Artefact] = {}
        """The aliased one is under None."""
        self._shortcuts: dict[Choice, Shortcut] = {}
        self._may_write = False
        """Whether any artefact so far does. Like `capped` and `speculative` it is only ever set, so threads agree."""
        scratch_axes = partial(binding.scratch_axes, base.ragged)
        self.chooser = LengthChooser(self._signature, binding.source_signature(base.ragged), scratch_axes)
        self.default_outputs = FastDefaultOutputs(self._parameters)
        self.latest: tuple[Variant, Shortcut | None] | None = None
        self.capped = self.speculative = False

    def bind(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Sequence[Any]:
        """A value for each parameter, in order."""
        if len(arguments) == len(self._parameters) and not keywords:
            return arguments
        names = [parameter.name for parameter in self._parameters.values()]
        if len(arguments) > len(names):
            raise ArgumentError(TypeError, f"got {len(arguments)} arguments for ({', '.join(names)})")
        for name in keywords:
            if name not in names[len(arguments) :]:
                problem = "is given twice" if name in names else f"is none of the parameters ({', '.join(names)})"
                raise ArgumentError(TypeError, f"`{name}` {problem}")
        rest = list(self._parameters.values())[len(arguments) :]
        if missing := [f"`{p.name}`" for p in rest if p.name not in keywords and p.default is None]:
            raise ArgumentError(TypeError, f"no argument is given for {', '.join(missing)}")
        return (*arguments, *(keywords.get(p.name, p.default) for p in rest))

    def origin_to_make_ragged(self, position: int) -> int | None:
        """What to add to `ragged` so that a parameter's rows are passed by reference, if that is possible."""
        parameter = self._parameters[position]
        helps = parameter.origin not in self._base.ragged and make_ragged(parameter.type) != parameter.type
        return parameter.origin if helps else None

    def call(self, values: Sequence[Any]) -> Any:
        splitter = Splitter(only_reads := bool(self._artefacts) and not self._may_write)
        given, made = self._split(values, splitter)
        shapes = [leaf.array.shape if isinstance(leaf, ArgumentBuffer) else () for leaf in given]
        choice = self.chooser.choose(shapes)
        artefact = self.artefact(choice, shapes)
        if only_reads and self._may_write:
            return self.call(values)
        self.latest = artefact.variant, self._shortcut(artefact, choice)
        transfer, strides = CopyInOut(given, artefact.accesses), self._strides
        if artefact.exclusive and (groups := aliased_groups(find_uses(given, artefact.exclusive))):
            raise ArgumentError(ValueError, f"{sharing(groups[0])}; pass copies")
        for leaf, access in zip(given, artefact.accesses, strict=True) if artefact.globals else ():
            if access.written and isinstance(leaf, ArgumentBuffer) and _is_in_any(leaf.array, artefact.globals):
                raise ArgumentError(ValueError, f"`{leaf.place}` is written, and also read as a global; pass a copy")
        if transfer.groups:
            usual, artefact, strides = artefact, self._aliased(), (0,) * len(strides)
            self.latest = artefact.variant, None
            if artefact.accesses != usual.accesses:
                transfer = CopyInOut(given, artefact.accesses)
        results = artefact.entry.run(*transfer.copy_in(strides))
        parts = [dereferenced(result, leaf.type) for result, leaf in zip(results, self._result_leaves, strict=True)]
        transfer.copy_out(splitter.arrays())
        result = self._signature.result and assemble(self._signature.result, iter(parts), self._binding.python_class)
        return self.returned(result, [slot.get() for slot in made])

    def returned(self, result: Any, made: list[Any]) -> Any:
        outputs = made if self._signature.result is None else [result, *made]
        return tuple(outputs) if len(outputs) > 1 else outputs[0] if outputs else None

    def _split(self, values: Sequence[Any], splitter: Splitter) -> tuple[list[ArgumentBuffer | Number], list[Slot]]:
        """The leaves of all the arguments, and the slots of the `Out`s that are made here and returned."""
        split: dict[int, Sequence[ArgumentBuffer | Number]] = {}
        made = []
        for (position, parameter), value in zip(self._parameters.items(), values, strict=True):
            slot = None
            if parameter.mode == "out" and value is None:
                value = default_output(parameter, split)
                slot = Slot([value], 0)
                if is_returned(parameter):
                    made.append(slot)
            try:
                if parameter.mode == "out":
                    split[position] = splitter.shared(value, parameter.type, parameter.name, slot)
                else:
                    split[position] = splitter.by_value(value, parameter.type, parameter.name)
            except NeedsRagged as error:
                error.parameter = position
                raise
        return [leaf for each in split.values() for leaf in each], made

    def artefact(self, choice: Choice, shapes: Sequence[Shape]) -> _Artefact:
        if choice.lengths not in self._artefacts:
            self._artefacts[choice.lengths] = self._load(self._base._replace(lengths=choice.lengths), is_small(shapes))
        return self._artefacts[choice.lengths]

    def _aliased(self) -> _Artefact:
        if None not in self._artefacts:
            self._artefacts[None] = self._load(self._base._replace(aliased=True), small=False)
        return self._artefacts[None]

    def _shortcut(self, artefact: _Artefact, choice: Choice) -> Shortcut | None:
        if artefact.shortcut and choice not in self._shortcuts:
            self._shortcuts[choice] = with_bounds(artefact.shortcut, choice.bounds)
        return self._shortcuts.get(choice)

    def _load(self, variant: Variant, small: bool) -> _Artefact:
        library = self._binding.library(variant, small)
        each_leaf = [(position, p, leaf) for position, p in self._parameters.items() for leaf in p.leaves]
        accesses, descriptions = [], []
        attributes = library.attributes
        for (position, parameter, leaf), written, alone in zip(
            each_leaf, attributes.writes, attributes.exclusive, strict=True
        ):
            buffer = leaf.type if isinstance(leaf.type, Buffer) else None
            written = written and buffer is not None
            accesses.append(LeafAccess(position, buffer, written, bool(leaf.path), _is_private(parameter, leaf)))
            descriptions.append(describe_leaf(leaf, written or alone))
        result = self._signature.result
        results = tuple(map(describe_leaf, self._result_leaves))
        reporter = Reporter(self._binding.locate)
        exclusive = []
        if any(attributes.exclusive):
            flags = zip(accesses, attributes.exclusive, strict=True)
            exclusive = [access._replace(written=alone and not access.private) for access, alone in flags]
        only_reads = not any(access.written for access in accesses) and not exclusive
        if not only_reads:
            self._may_write = True
        if attributes.capped:
            self.capped = True
        if attributes.speculative:
            self.speculative = True
        entry = Entry(
            library,
            library.address,
            attributes.recursive,
            attributes.capped,
            attributes.speculative,
            reporter,
            tuple(descriptions),
            results,
        )
        shortcut, read = None, [] if only_reads else library.globals()
        if not (variant.aliased or variant.ragged or read or any(each.private and each.written for each in accesses)):
            shortcut = make_shortcut(
                entry, variant, list(self._parameters.values()), result, self._binding.python_class
            )
        return _Artefact(variant, library, entry, accesses, exclusive, shortcut, read)


def _is_in_any(array: Any, others: list[Any]) -> bool:
    return any(np.may_share_memory(array, other) for other in others)


def _is_private(parameter: Parameter, leaf: Leaf) -> bool:
    """Whether a leaf is copied with the struct that it is part of."""
    if parameter.mode == "out" or isinstance(leaf.type, Scalar) or isinstance(leaf.type.element, Buffer):
        return False
    outer: Type | None = None
    for type in types_along(parameter.type, leaf):
        if isinstance(type, Array):
            return isinstance(outer, Struct) and type.length is not None
        outer = type
    return False


class _Annotation(str):
    """Shows without quotes."""

    def __repr__(self) -> str:
        return str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # As plain text, so that a pickled signature does not name this module.
        return str, (str(self),)


_KINDS = {
    "either": inspect.Parameter.POSITIONAL_OR_KEYWORD,
    "keyword": inspect.Parameter.KEYWORD_ONLY,
    "rest": inspect.Parameter.VAR_POSITIONAL,
    "options": inspect.Parameter.VAR_KEYWORD,
}


def python_signature(signature: Signature) -> inspect.Signature:
    required, empty = len(signature.parameters) - len(trailing_defaults(signature.parameters)), inspect.Parameter.empty

    def default(position: int, p: Parameter) -> object:
        if signature.is_generic and (p.optional or p.default is not None):
            return LEFT_OUT if p.default is None else p.default
        return empty if position < required else p.default

    parameters = [
        inspect.Parameter(
            p.name,
            _KINDS[p.passing],
            default=default(position, p),
            annotation=empty
            if p.type == UNKNOWN
            else _Annotation(p.type if p.mode == "plain" else f"{p.mode.title()}[{p.type}]"),
        )
        for position, p in enumerate(signature.parameters)
    ]
    result = signature.result and _Annotation(signature.result)
    return inspect.Signature(parameters, return_annotation=empty if signature.is_generic else result)
