"""Default outputs: the zeroed values that are made for `Out` parameters that are given None."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from adnb.language.layout import leaves
from adnb.language.signatures import Parameter
from adnb.language.types import Array, Scalar, has_floats
from adnb.runtime.argument_buffers import ArgumentBuffer
from adnb.runtime.coercion import mismatch
from adnb.runtime.results import assemble, zero_like
from adnb.runtime.shapes import OBJECT, AnyArray, DType, Number, axes, dtype_of
from adnb.runtime.structs import zero


def default_output(parameter: Parameter, split: Mapping[int, Sequence[ArgumentBuffer | Number]]) -> Any:
    """A zeroed value for `parameter`. An adjoint takes its shape from `split`, the leaves of the earlier arguments."""
    if parameter.adjoint_of is not None:
        types = [leaf.type for leaf in leaves(parameter.type)]
        return assemble(parameter.type, map(zero_like, split[parameter.adjoint_of], types))
    if isinstance(parameter.type, Array) and dtype_of(parameter.type) == OBJECT:
        raise mismatch(TypeError, parameter.name, parameter.type, "None", "its size is not known, so pass an array")
    value = zero(parameter.type)
    return list(value) if isinstance(value, tuple) else value


def is_returned(parameter: Parameter) -> bool:
    return parameter.adjoint_of is None or has_floats(parameter.type)


class _Plan(NamedTuple):
    place: int
    dtype: DType
    model: int | None
    """The place of the array whose adjoint it is. None for a scalar."""
    returned: bool


class FastDefaultOutputs:
    """Makes the commonest default outputs, scalars and adjoints of plain arrays, in a form that the C path accepts."""

    def __init__(self, parameters: Mapping[int, Parameter]) -> None:
        self._count, self._plans = len(parameters), list[_Plan]()
        for place, parameter in enumerate(parameters.values()):
            type, of = parameter.type, parameter.adjoint_of
            if parameter.mode == "out" and isinstance(type, Scalar):
                self._plans.append(_Plan(place, dtype_of(type), None, is_returned(parameter)))
            elif of is not None and isinstance(type, Array) and isinstance(element := axes(type)[1], Scalar):
                self._plans.append(_Plan(place, dtype_of(element), list(parameters).index(of), is_returned(parameter)))

    def filled(self, arguments: Sequence[Any]) -> tuple[list[Any], list[AnyArray]] | None:
        """The arguments with zeros for each None, and those of the zeros to return. None if the slow path is needed."""
        missing = sum(value is None for value in arguments)
        if not missing or len(arguments) != self._count:
            return None
        values, made = list(arguments), []
        for place, dtype, model, returned in self._plans:
            if values[place] is not None:
                continue
            if model is not None and (type(values[model]) is not np.ndarray or values[model].dtype != dtype):
                return None
            values[place] = np.zeros(() if model is None else values[model].shape, dtype)
            made += [values[place]] * returned
            missing -= 1
        return None if missing else (values, made)
