"""A compiled function as Python calls it: from the arguments given to the value returned."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any, Protocol

from adnb.language.layout import Buffer, Leaf, leaves
from adnb.language.signatures import Parameter, Signature
from adnb.language.source import Site
from adnb.language.types import Array, Callable, Scalar, Struct, Type, make_ragged
from adnb.runtime._native import Dispatcher, Entry
from adnb.runtime.aliasing import LeafAccess, aliased_groups, find_uses, sharing
from adnb.runtime.argument_buffers import ArgumentBuffer, Slot
from adnb.runtime.arguments import NeedsRagged, Splitter
from adnb.runtime.coercion import ArgumentError
from adnb.runtime.copy_in_out import CopyInOut
from adnb.runtime.default_outputs import FastDefaultOutputs, default_output, is_returned
from adnb.runtime.library import Library
from adnb.runtime.reports import Reporter
from adnb.runtime.results import assemble, dereferenced
from adnb.runtime.shapes import Number, default_strides, types_along
from adnb.runtime.shortcuts import Shortcut, describe_leaf, make_shortcut, trailing_defaults

__all__ = ["Binding", "Caller", "default_strides", "python_signature"]


class Binding(Protocol):
    """The runtime's interface to the build. `ragged` lists the `origin`s of parameters given unequal rows."""

    @property
    def name(self) -> str: ...

    def recomputing(self) -> Caller:
        """The same transform, with checkpoints that keep its tape within the default budget."""

    def signature(self, ragged: tuple[int, ...] = ()) -> Signature: ...

    def library(self, ragged: tuple[int, ...], strides: tuple[int, ...], aliased: bool, guarded: bool) -> Library:
        """The machine code for a `Request`, built if need be."""

    def locate(self, site: Site) -> tuple[str, int, str]:
        """A file name that linecache knows, the line, and the function."""


class Caller(Dispatcher):
    """Calls a function. It first consults the binding on the first call, and caches the answers until `forget`."""

    def __init__(self, binding: Binding) -> None:
        # These names are mangled so that they cannot clash with a subclass's.
        self.__binding = binding
        self.__variants: dict[tuple[int, ...], _Variant] = {}
        self.__guarded = False

    def forget(self) -> None:
        self.__variants = {}
        self._shortcut = None

    def _call_in_full(self, arguments: tuple[Any, ...], keywords: dict[str, Any] | None) -> Any:
        variants, ragged = self.__variants, tuple[int, ...]()
        if not keywords and (variant := variants.get(())) and (filled := variant.default_outputs.filled(arguments)):
            result = Dispatcher.__call__(self, *filled[0])
            return variant.returned(result, [cells if cells.ndim else cells.item() for cells in filled[1]])
        while True:
            variant = variants.get(ragged) or variants.setdefault(
                ragged, _Variant(self.__binding, ragged, self.__guarded)
            )
            try:
                values = variant.bind(arguments, keywords or {})
                return Dispatcher.__call__(self, *values) if keywords else variant.call(values)
            except MemoryError:
                if keywords or not variant.capped:
                    raise
                return self._call_recomputing(tuple(values))
            except FloatingPointError:
                if keywords or not variant.speculative:
                    raise
                return self._call_guarded(tuple(values))
            except ArgumentError as error:
                origin = variant.origin_to_make_ragged(error.parameter) if isinstance(error, NeedsRagged) else None
                if origin is None:
                    raise error.kind(f"{self.__binding.name}(): {error}") from None
                ragged = tuple(sorted((*ragged, origin)))
            finally:
                # A redefinition during the call may have made all this stale.
                if not ragged and variants is self.__variants:
                    self._shortcut = variant.shortcut

    def _call_guarded(self, arguments: tuple[Any, ...]) -> Any:
        """Repeats a call that gave a NaN, with guards. They change no other result, so later calls keep them."""
        self.__guarded = True
        self.forget()
        return Dispatcher.__call__(self, *arguments)

    def _call_recomputing(self, arguments: tuple[Any, ...]) -> Any:
        """Repeats, with checkpoints, a call whose tape outgrew the budget. The first try has written nothing yet."""
        return self.__binding.recomputing()(*arguments)


class _Variant:
    """The function, with some parameters ragged or none. It has one artefact for most calls, and one for aliases."""

    def __init__(self, binding: Binding, ragged: tuple[int, ...], guarded: bool) -> None:
        self._binding = binding
        self._ragged = ragged
        self._guarded = guarded
        self._signature = binding.signature(ragged)
        self._parameters = {k: p for k, p in enumerate(self._signature.parameters) if not isinstance(p.type, Callable)}
        self._result_leaves = [] if self._signature.result is None else leaves(self._signature.result)
        self._strides = default_strides(self._signature)
        self._artefacts: dict[bool, tuple[Entry, list[LeafAccess]]] = {}
        self._exclusive: list[LeafAccess] = []
        self._only_reads = False
        self.default_outputs = FastDefaultOutputs(self._parameters)
        self.shortcut: Shortcut | None = None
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
        helps = parameter.origin not in self._ragged and make_ragged(parameter.type) != parameter.type
        return parameter.origin if helps else None

    def call(self, values: Sequence[Any]) -> Any:
        splitter = Splitter(self._only_reads)
        given, made = self._split(values, splitter)
        entry, accesses = self._artefact(aliased=False)
        transfer, strides = CopyInOut(given, accesses), self._strides
        if self._exclusive and (groups := aliased_groups(find_uses(given, self._exclusive))):
            raise ArgumentError(ValueError, f"{sharing(groups[0])}; pass copies")
        if transfer.groups:
            entry, strides = self._artefact(aliased=True)[0], (0,) * len(strides)
        results = entry.run(*transfer.copy_in(strides))
        parts = [dereferenced(result, leaf.type) for result, leaf in zip(results, self._result_leaves, strict=True)]
        transfer.copy_out(splitter.arrays())
        result = self._signature.result and assemble(self._signature.result, iter(parts))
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

    def _artefact(self, aliased: bool) -> tuple[Entry, list[LeafAccess]]:
        if aliased not in self._artefacts:
            self._artefacts[aliased] = self._load(aliased)
        return self._artefacts[aliased]

    def _load(self, aliased: bool) -> tuple[Entry, list[LeafAccess]]:
        library = self._binding.library(
            self._ragged, (0,) * len(self._strides) if aliased else self._strides, aliased, self._guarded
        )
        each_leaf = [(position, p, leaf) for position, p in self._parameters.items() for leaf in p.leaves]
        accesses, descriptions = [], []
        attributes = library.attributes
        for (position, parameter, leaf), written, alone in zip(
            each_leaf, attributes.writes, attributes.exclusive, strict=True
        ):
            buffer = leaf.type if isinstance(leaf.type, Buffer) else None
            written = written and buffer is not None
            accesses.append(LeafAccess(position, buffer, written, bool(leaf.path), _is_private(parameter, leaf)))
            descriptions.append(describe_leaf(parameter.type, leaf, written or alone))
        result = self._signature.result
        results = () if result is None else tuple(describe_leaf(result, leaf) for leaf in self._result_leaves)
        reporter = Reporter(self._binding.locate)
        if any(attributes.exclusive):
            flags = zip(accesses, attributes.exclusive, strict=True)
            self._exclusive = [access._replace(written=alone and not access.private) for access, alone in flags]
        self._only_reads = not any(access.written for access in accesses) and not self._exclusive
        self.capped |= attributes.capped
        self.speculative |= attributes.speculative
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
        if not aliased and not any(access.private and access.written for access in accesses):
            self.shortcut = make_shortcut(entry, list(self._parameters.values()), result)
        return entry, accesses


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


def python_signature(signature: Signature) -> inspect.Signature:
    required = len(signature.parameters) - len(trailing_defaults(signature.parameters))
    parameters = [
        inspect.Parameter(
            p.name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD,
            default=inspect.Parameter.empty if position < required else p.default,
            annotation=_Annotation(p.type if p.mode == "plain" else f"{p.mode.title()}[{p.type}]"),
        )
        for position, p in enumerate(signature.parameters)
    ]
    return inspect.Signature(parameters, return_annotation=signature.result and _Annotation(signature.result))
