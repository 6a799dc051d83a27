"""What has to stay as it is for code that was compiled from Python's objects to be current.

Each call tests these in C: see native/guards.c, which has the forms of a guard.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

ITEM, ATTRIBUTE, CONTENTS, LAST, ARRAY, CALL = range(6)
_MISSING = NotImplemented


class Guards:
    def __init__(self) -> None:
        self._all: dict[object, tuple[Any, ...]] = {}
        self._frozen: tuple[tuple[Any, ...], ...] = ()

    @property
    def frozen(self) -> tuple[tuple[Any, ...], ...]:
        """The form that C takes. Guards are only ever added, perhaps by another thread meanwhile."""
        if len(frozen := self._frozen) != len(self._all):
            frozen = self._frozen = tuple(self._all.copy().values())
        return frozen

    def _add(self, kind: int, holder: object, key: object, expected: object) -> None:
        self._all.setdefault((kind, id(holder), key), (kind, holder, key, expected))

    def include(self, other: Guards) -> None:
        self._all = other._all | self._all

    def item(self, mapping: Mapping[str, object], key: str) -> None:
        self._add(ITEM, mapping, key, mapping.get(key, _MISSING))

    def attribute(self, holder: object, name: str) -> None:
        try:
            self._add(ATTRIBUTE, holder, name, getattr(holder, name))
        except (AttributeError, ValueError):
            self._add(ATTRIBUTE, holder, name, _MISSING)

    def contents(self, container: Collection[Any]) -> None:
        if isinstance(container, set | frozenset | OrderedDict):
            # C sees neither the items of a set, nor the order that an `OrderedDict` keeps apart.
            items = list(container)
            self._add(CALL, lambda: list(container) == items, None, True)
        if isinstance(container, set | frozenset):
            return
        flat = [part for pair in container.items() for part in pair] if isinstance(container, dict) else container
        self._add(CONTENTS, container, None, tuple(flat))

    def condition(self, holds: Callable[[], bool]) -> None:
        self._add(CALL, holds, None, True)

    def instance(self, instance: object, members: Mapping[str, object]) -> None:
        self.attribute(instance, "__class__")
        if hasattr(instance, "__dict__"):
            self.attribute(instance, "__dict__")
            self.contents(vars(instance))
        for name in members.keys() - getattr(instance, "__dict__", {}).keys():
            self.attribute(instance, name)

    def additions(self, owner: object) -> None:
        """Notices an attribute that is added to a class or a module, since that comes last."""
        self._add(LAST, vars(owner), None, next(reversed(vars(owner))))

    def array(self, array: Any, held: Any) -> None:
        """`held` is what the code reads. If that is a copy, each call renews it."""
        self._add(ARRAY, array, array.dtype, array.shape)
        if held is not array:
            self._add(CALL, partial(np.copyto, held, array, "unsafe"), None, None)
