"""`jacobian(f, sparse=True)` and `hessian(f, sparse=True)`: compiled products, from which `adnb.sparsity` recovers."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from adnb.api.handle_specs import HandleSpec, TransformSpec, VmapSpec
from adnb.api.handles import Function
from adnb.api.transforms import hessian, jacobian
from adnb.incremental.report import Report
from adnb.language.recipes import COMPRESSED, Recipe, Transform, written
from adnb.sparsity.products import Floats, Products
from adnb.sparsity.recovery import Plan

_NO_SEEDS, _WITH_EFFECTS = np.empty((0, 0)), np.empty((0, 1))
_MOST_PLANS = 4


class Colouring(NamedTuple):
    colours: int
    dense_rows: int
    """Each takes a pass of its own."""
    exact: bool
    """Whether the pattern is tested by counting paths, and not by the derivatives' own numbers."""


class _Layout(NamedTuple):
    """What each compiled product says of its call: see compiler/autodiff/compression.py."""

    has_forward: int
    has_reverse: int
    has_paths: int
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
        forward, reverse, paths, effects, narrow, single, count, *sizes = numbers
        return _Layout(forward, reverse, paths, effects, narrow, single, tuple(sizes[:count]), tuple(sizes[count:]))

    def has_sizes_of(self, numbers: list[int]) -> bool:
        return numbers[-len(self.inputs + self.outputs) :] == [*self.inputs, *self.outputs]


def is_sparse(function: Function) -> bool:
    recipe = function.resolved().recipe
    return isinstance(recipe, Transform) and recipe.kind in COMPRESSED


def _spec_of(recipe: Recipe) -> HandleSpec:
    if not isinstance(recipe, Transform):
        return written(recipe).name
    if recipe.kind == "vmap":
        return VmapSpec(_spec_of(recipe.of), recipe.in_axes, recipe.out_axes)
    return TransformSpec(recipe.kind, _spec_of(recipe.of), recipe.wrt, recipe.single, recipe.has_aux, recipe.memory)


class _Handles:
    """The function, and the compiled products of its matrix. Each is built when it is first called."""

    def __init__(self, spec: TransformSpec, columns: Function, f: Function | None) -> None:
        self.spec, self.columns, self.f = spec, columns, f or columns.derive(spec.of)
        self.is_hessian = spec.kind == "hessian_columns"

    @cached_property
    def rows(self) -> Function:
        return self.columns if self.is_hessian else self.f.derive(self.spec._replace(kind="jacobian_rows"))

    @cached_property
    def paths(self) -> Function:
        return self.f.derive(self.spec._replace(kind="hessian_paths" if self.is_hessian else "jacobian_paths"))


class SparseDerivative:
    """A Jacobian or a Hessian that gives `scipy.sparse.csr_array`s. It takes the arguments of its function."""

    def __init__(self, columns: Function, f: Function | None = None) -> None:
        self._columns, self.__name__ = columns, columns.__name__
        self._known = _Handles(columns.spec, columns, f) if isinstance(columns.spec, TransformSpec) else None
        self._plans: dict[_Layout, Plan] = {}
        """The latest last. A plan is tested in each call, so a redefinition need not clear them."""

    def _handles(self) -> _Handles:
        """Those of one that loma declares follow the declaration."""
        if isinstance(self._columns.spec, str):
            if not is_sparse(self._columns):
                raise TypeError(f"`{self.__name__}` has been redefined, and is no longer a sparse derivative")
            spec = _spec_of(self._columns.resolved().recipe)
            if isinstance(spec, TransformSpec) and not (self._known and self._known.spec == spec):
                self._known = _Handles(spec, self._columns, None)
        assert self._known is not None
        return self._known

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        handles = self._handles()
        signature = handles.f.resolved().signature
        if not signature.is_generic and (keywords or len(arguments) != len(signature.parameters)):
            arguments, keywords = handles.f.bind_arguments(arguments, keywords), {}

        def run(function: Function, seeds: Floats) -> tuple[Floats, list[int], list[Any]]:
            returned = function(*arguments, seeds, **keywords)
            # An `Out` that was given as None is returned after the result.
            (products, numbers), *outs = returned if isinstance(returned[0], tuple) else [returned]
            return products, numbers.tolist(), outs

        def multiply(function: Function, seeds: Floats) -> Floats:
            products, now, _ = run(function, seeds)
            if len(products) != len(seeds) or not layout.has_sizes_of(now):
                raise RuntimeError(f"{self.__name__}(): the function or its arguments changed during the call")
            return products

        layout = _Layout.of(run(self._columns, _NO_SEEDS)[1])
        matrix = self._recover(layout, _products(handles, layout, multiply))
        matrix = matrix if layout.has_forward else matrix.T.tocsr()
        outs = run(self._columns, _WITH_EFFECTS)[2] if layout.has_effects else []
        result = _blocks(handles, matrix.astype(np.float32) if layout.is_single else matrix, layout)
        return (result, *outs) if outs else result

    def compiled_call(self, /, *arguments: Any, **keywords: Any) -> tuple[Function, tuple[Any, ...]]:
        """For `find_nan` and `profile`: the product of the matrix with ones, which every entry goes into."""
        handles = self._handles()
        arguments = handles.f.bind_arguments(arguments, keywords)
        returned = self._columns(*arguments, _NO_SEEDS)
        layout = _Layout.of((returned[0] if isinstance(returned[0], tuple) else returned)[1].tolist())
        function, sizes = (handles.columns, layout.inputs) if layout.has_forward else (handles.rows, layout.outputs)
        return function, (*arguments, np.ones((1, sum(sizes))))

    def _recover(self, layout: _Layout, products: Products) -> Any:
        plan = self._plans.get(layout)
        matrix = plan.recover(products) if plan else None
        if plan is None or matrix is None:
            plan = Plan(products, plan)
            matrix = plan.trusting(products)
        others = [each for each in self._plans.items() if each[0] != layout]
        self._plans = dict([*others, (layout, plan)][-_MOST_PLANS:])
        return matrix

    @property
    def colouring(self) -> Colouring | None:
        """How the latest call went, or None before the first."""
        plans = reversed(self._plans.values())
        return next((Colouring(plan.colours, len(plan.dense), plan.is_exact) for plan in plans), None)

    @property
    def report(self) -> Report:
        """What has been built for this function and its kin, and why."""
        return self._columns.report

    def show(self, stage: str) -> str:
        """The loop over the colours at one stage of the compiler, as `Function.show`."""
        return self._columns.show(stage)

    @property
    def __signature__(self) -> inspect.Signature:
        return self._handles().f.__signature__.replace(return_annotation=inspect.Signature.empty)

    def __repr__(self) -> str:
        return f"<sparse {self.__name__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the public call that made it. The pattern is found again."""
        handles = self._handles()
        spec, transform = handles.spec, hessian if handles.is_hessian else jacobian
        wrt = spec.wrt[0] if spec.single else spec.wrt
        return partial(transform, sparse=True, memory=spec.memory), (handles.f, wrt)

    # A copy made by pickling would stop following redefinitions.
    def __copy__(self) -> SparseDerivative:
        return self

    def __deepcopy__(self, memo: object) -> SparseDerivative:
        return self


def _products(handles: _Handles, layout: _Layout, multiply: Callable[[Function, Floats], Floats]) -> Products:
    """Those of the matrix, or of its transpose if there is no forward mode."""

    def by_rows(seeds: Floats) -> Floats:
        return multiply(handles.rows, seeds)

    def paths(seeds: Floats) -> Floats:
        products = [multiply(handles.paths, seeds[k : k + 1]) for k in range(len(seeds))]
        return products[0] if len(products) == 1 else np.concatenate([np.empty((0, rows)), *products])

    rows, columns, is_narrow = sum(layout.outputs), sum(layout.inputs), bool(layout.is_narrow)
    if not layout.has_forward:
        return Products((columns, rows), by_rows, None, None, is_narrow)
    others = by_rows if layout.has_reverse else None, paths if layout.has_paths else None
    return Products((rows, columns), partial(multiply, handles.columns), *others, is_narrow)


def _blocks(handles: _Handles, matrix: Any, layout: _Layout) -> Any:
    """The blocks, nested as those of the dense transform are."""
    rows, columns = ([slice(*ends) for ends in pairwise([0, *accumulate(x)])] for x in (layout.outputs, layout.inputs))
    is_whole, single = len(rows) == len(columns) == 1, handles.spec.single
    blocks = [[matrix if is_whole else matrix[y, x] for x in columns] for y in rows]
    by_output = tuple(row[0] if single else tuple(row) for row in blocks)
    is_one = single if handles.is_hessian else len(rows) == 1
    return by_output[0] if is_one else by_output
