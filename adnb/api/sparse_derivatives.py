"""`jacobian(f, sparse=True)` and `hessian(f, sparse=True)`: compiled products, from which `adnb.sparsity` recovers."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from adnb.api.handle_specs import TransformSpec
from adnb.api.handles import Function
from adnb.incremental.report import Report
from adnb.sparsity.products import Floats
from adnb.sparsity.recovery import Plan, recover, recover_anew

_NO_SEEDS, _WITH_EFFECTS = np.empty((0, 0)), np.empty((0, 1))
_MOST_PLANS = 4
_WIDE = 4
"""A Jacobian with this many times more columns than rows has long rows, so it is its rows that are coloured."""


class _Layout(NamedTuple):
    """What each compiled product says of its call: see compiler/autodiff/compression.py."""

    has_forward: int
    has_reverse: int
    has_effects: int
    is_narrow: int
    """Some of the arithmetic is in `float32`."""
    is_single: int
    """All the inputs and outputs are."""
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    """The floats in each."""

    @staticmethod
    def of(numbers: list[int]) -> _Layout:
        forward, reverse, effects, narrow, single, count, *sizes = numbers
        return _Layout(forward, reverse, effects, narrow, single, tuple(sizes[:count]), tuple(sizes[count:]))

    @property
    def by_rows(self) -> bool:
        return not self.has_forward or bool(self.has_reverse and sum(self.inputs) > _WIDE * sum(self.outputs))


class SparseDerivative:
    """A Jacobian or a Hessian that gives `scipy.sparse.csr_array`s. It takes the arguments of its function."""

    def __init__(self, transform: Callable[..., Any], f: Function, columns: Function) -> None:
        assert isinstance(columns.spec, TransformSpec)
        self._transform, self._f, self._columns, self._spec = transform, f, columns, columns.spec
        self.__name__ = self.__qualname__ = columns.__name__
        self._plans: tuple[tuple[_Layout, Plan], ...] = ()
        """The latest first. A plan is only ever a guess, so a redefinition need not clear them."""
        self._latest = columns

    @cached_property
    def _rows(self) -> Function:
        is_symmetric = self._spec.kind == "hessian_columns"
        return self._columns if is_symmetric else self._f.derive(self._spec._replace(kind="jacobian_rows"))

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        signature = self._f.resolved().signature
        if not signature.is_generic and (keywords or len(arguments) != len(signature.parameters)):
            arguments, keywords = self._f.bind_arguments(arguments, keywords), {}

        def run(by_rows: bool, seeds: Floats) -> tuple[Floats, _Layout, list[Any]]:
            returned = (self._rows if by_rows else self._columns)(*arguments, seeds, **keywords)
            # An `Out` that was given as None is returned after the result.
            (products, numbers), *outs = returned if isinstance(returned[0], tuple) else [returned]
            return products, _Layout.of(numbers.tolist()), outs

        matrix, layout = self._matrix(run)
        outs = run(layout.by_rows, _WITH_EFFECTS)[2] if layout.has_effects else []
        result = self._blocks(matrix.astype(np.float32) if layout.is_single else matrix, layout)
        return (result, *outs) if outs else result

    def _matrix(self, run: Callable[[bool, Floats], tuple[Floats, _Layout, list[Any]]]) -> tuple[Any, _Layout]:
        plans = self._plans
        guess, plan = plans[0] if plans else (None, None)
        products, layout, _ = run(bool(guess and guess.by_rows), plan.compression.first_seeds if plan else _NO_SEEDS)

        def product(by_rows: bool, seeds: Floats) -> Floats:
            found, now, _ = run(by_rows, seeds)
            if (now.inputs, now.outputs) != (layout.inputs, layout.outputs) or found.shape[1] != seeds.shape[1]:
                raise RuntimeError(f"{self.__name__}(): the function or its arguments changed during the call")
            return found

        by_rows, shape = layout.by_rows, (sum(layout.outputs), sum(layout.inputs))
        multiply = partial(product, by_rows)
        transposed = partial(product, not by_rows) if layout.has_forward and layout.has_reverse else None
        if layout != guess and (plan := dict(plans).get(layout)):
            products = multiply(plan.compression.first_seeds)
        matrix = recover(plan, products, multiply, transposed) if plan else None
        if plan is None or matrix is None:
            oriented = shape[::-1] if by_rows else shape
            matrix, plan = recover_anew(plan, oriented, bool(layout.is_narrow), multiply, transposed)
        self._plans = ((layout, plan), *(each for each in plans if each[0] != layout))[:_MOST_PLANS]
        self._latest = self._rows if by_rows else self._columns
        return matrix.T.tocsr() if by_rows else matrix, layout

    def _blocks(self, matrix: Any, layout: _Layout) -> Any:
        """The blocks, nested as those of the dense transform are."""
        rows, columns = ([slice(*ends) for ends in pairwise([0, *accumulate(x)])] for x in (layout.outputs, layout.inputs))
        is_whole, single = len(rows) == len(columns) == 1, self._spec.single
        blocks = [[matrix if is_whole else matrix[y, x] for x in columns] for y in rows]
        by_output = tuple(row[0] if single else tuple(row) for row in blocks)
        is_one = single if self._spec.kind == "hessian_columns" else len(rows) == 1
        return by_output[0] if is_one else by_output

    @property
    def colours(self) -> int | None:
        """How many colours and dense rows the latest call took, or None before the first."""
        return next((plan.compression.count + len(plan.dense) for _, plan in self._plans), None)

    @property
    def report(self) -> Report:
        """What has been built for this function and its kin, and why."""
        return self._columns.report

    def show(self, stage: str) -> str:
        """The loop over the colours at one stage of the compiler, as `Function.show`."""
        return self._latest.show(stage)

    @property
    def __signature__(self) -> inspect.Signature:
        return self._f.__signature__.replace(return_annotation=inspect.Signature.empty)

    def __repr__(self) -> str:
        return f"<sparse {self.__name__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the public call that made it. The pattern is found again."""
        wrt = self._spec.wrt[0] if self._spec.single else self._spec.wrt
        return partial(self._transform, sparse=True, memory=self._spec.memory), (self._f, wrt)
