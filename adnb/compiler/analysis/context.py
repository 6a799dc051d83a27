"""What a pass is given: the function, what it may assume, and analyses that are made when they are first asked for."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from adnb.compiler.analysis.affine import Affine
from adnb.compiler.analysis.aliases import Aliases, Summaries
from adnb.compiler.analysis.loop_tree import LoopTree
from adnb.compiler.analysis.remarks import Remark
from adnb.compiler.ir.operations import Function
from adnb.compiler.ir.strides import known_strides
from adnb.compiler.ir.values import Value
from adnb.language.target import Target


@dataclass
class Context:
    function: Function
    target: Target
    summaries: Summaries
    aliased: bool
    """Whether the parameters may overlap."""
    final: bool
    """Whether no differentiation follows."""
    given_strides: Sequence[int] = ()
    disabled: Collection[str] = ()
    unstretched: bool = False
    """See `Written.unstretched`."""
    writes_are_seen: bool = False
    """Whether a call that has written an argument cannot be made again. A transform works on copies, so its can."""
    lowered: bool = False
    """Whether the function may have masks, lanes and threads."""
    unsettled: bool = False
    """Set by a pass that has changed so much that another round of the clean-up may find more."""
    remarks: list[Remark] = field(default_factory=list)

    @cached_property
    def aliases(self) -> Aliases:
        return Aliases(self.function.body, self.summaries, self.aliased)

    @cached_property
    def affine(self) -> Affine:
        return Affine(self.function.body)

    @cached_property
    def loops(self) -> LoopTree:
        return LoopTree(self.function.body, self.aliases, self.affine)

    @cached_property
    def strides(self) -> dict[Value, int]:
        return known_strides(self.function.body, self.given_strides)

    def changed(self, function: Function) -> None:
        """Drops the analyses. A function that was changed in place has the same buffers, so those of memory stay."""
        for name in ("affine", "loops") + ("aliases", "strides") * (function is not self.function):
            vars(self).pop(name, None)
        self.function = function
