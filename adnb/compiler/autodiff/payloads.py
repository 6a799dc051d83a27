"""What the plan of a tape is made of: see `autodiff.traces`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from adnb.compiler.autodiff.carried_shadows import Chain
from adnb.compiler.autodiff.snapshots import Snapshot
from adnb.compiler.ir.operations import Block, Loop, Op
from adnb.compiler.ir.values import Value

Storage = Literal["scope", "result", "array", "stack"]
"""Where a payload goes: nowhere, since it is still in scope; into further results of its branch; or into memory."""


@dataclass
class TapeArray:
    """Holds one saved value for each iteration of some loops."""

    value: Value
    """Stands for the array."""
    shape: list[Value]
    zeroed: bool
    in_place: bool = False
    """The value is a scratch array, which lives in this one from the start. This one then has its axes too."""


@dataclass
class Payload:
    storage: Storage
    saved: list[Value] = field(default_factory=list)
    recomputed: list[Op] = field(default_factory=list)
    loops: tuple[Loop, ...] = ()
    """The loops whose indices address the arrays."""
    arrays: dict[Value, TapeArray] = field(default_factory=dict)


@dataclass
class Checkpoints:
    """See `autodiff.checkpoints`."""

    budget: int
    restored: list[Value]
    """The buffers, carried or from outside, whose contents are part of the loop's state."""
    shadows: list[int]
    """The positions of the shadows among the carried values."""
    replayed: set[Op | Value]
    schedule: list[Value]
    """Stand for the iterations that the forward sweep recorded, those to record at a time, and the room for states."""
    state: list[Value]
    """Stand for the carried values after the iterations that the forward sweep recorded."""


@dataclass
class Trace:
    """How a branch or a loop is reversed."""

    how: Literal["at once", "replay", "store"]
    arrays: list[TapeArray] = field(default_factory=list)
    """The arrays to allocate before it."""
    snapshots: list[Snapshot] = field(default_factory=list)
    replayed: set[Op | Value] = field(default_factory=set)
    checkpoints: Checkpoints | None = None
    chains: list[Chain] = field(default_factory=list)
    state: Block | None = None
    """For a recurrence that is replayed: a block without operations, whose payload is the carried values to keep."""
