"""The programs that are timed. A scalar one is NAME.loma, in plain loops, and NAME.py, which holds its `PROGRAM`.

Its JAX form imports JAX itself, so that a process which measures adnb alone never loads it. The others are in natural/.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from inspect import getfile
from pathlib import Path
from typing import Any

import numpy as np

import adnb

Arguments = tuple[Any, ...]
SIZES = ("small", "medium", "large")
SCALAR = "scalar"


@dataclass(frozen=True)
class Program:
    name: str
    """Of the files, and of the function to differentiate."""
    size: int
    unit: str
    """What `size` counts. The work is in proportion to it."""
    make_arguments: Callable[[np.random.Generator, int], Arguments]
    jax_forms: tuple[Callable[..., Any], ...] = ()
    """The ways in which a JAX user might write it. The fastest counts."""
    wrt: tuple[int, ...] = (0,)
    small: int = 1
    """The size whose gradient takes some ten microseconds. That of `size` takes a few milliseconds."""
    style: str = SCALAR
    """Or, for a natural program, "loops" or "arrays"."""
    group: str = ""
    """The set that it races in. Programs of different sets may share a name."""
    tolerance: float = 0.0
    """How far a peer's gradient may be from adnb's, if that is further than rounding."""

    @property
    def source(self) -> str:
        return Path(getfile(self.make_arguments)).with_name(f"{self.name}.loma").read_text()

    @property
    def by_hand(self) -> str | None:
        """Another source of the same function, which should be no faster."""
        return None

    @property
    def cpp(self) -> str | None:
        """What Enzyme is given, if that is not translated from the source."""
        return None

    @property
    def is_natural(self) -> bool:
        return self.style != SCALAR

    @property
    def is_float32(self) -> bool:
        return "float32" in self.source

    def sized(self, size: str) -> "Program":
        return replace(self, size={"small": self.small, "medium": self.size, "large": 10 * self.size}[size])

    def describe(self) -> str:
        return f"{self.size:,} {self.unit}"

    def arguments(self) -> Arguments:
        """The same in every process."""
        return self.make_arguments(np.random.default_rng(0), self.size)

    def in_jax(self) -> dict[str, Callable[..., Any]]:
        return {form.__name__: form for form in self.jax_forms}

    def function(self) -> adnb.Function:
        return getattr(adnb.compile(self.source), self.name)

    def gradient_call(self, memory: int | None = None) -> Callable[[], Any]:
        return partial(adnb.grad(self.function(), self.wrt, memory=memory), *self.arguments())


def program_named(name: str) -> Program:
    return import_module(f"{__name__}.{name}").PROGRAM
