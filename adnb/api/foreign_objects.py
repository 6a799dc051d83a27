"""SciPy's and NumPy's own objects, such as a spline or a frozen distribution, as instances of the library's classes.

A reader gives the members that the library's class expects. Arrays among them are the object's own, or views of those,
so compiled code sees a write to one whenever the original does. Any other change rebinds an attribute of the object,
which the guards notice.
"""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from adnb import library
from adnb.language.types import Tuple, Type
from adnb.language.values import Typer, opaque
from adnb.runtime.guards import Guards
from adnb.runtime.sparse_matrices import NATIVE_FORMATS, class_name, is_scipy_sparse, sparse_members

Members = dict[str, object]


class _Unsupported(Exception):
    """The library's class would not behave as this object does. The text follows the name of its class."""


def _attributes(*names: str) -> Callable[[Any], Members]:
    return lambda value: {name: getattr(value, name) for name in names}


def _frozen(value: Any) -> Members:
    """It has its own copy of its family, but the library knows only the one in `scipy.stats`."""
    family: Any = getattr(sys.modules["scipy.stats"], str(value.dist.name), None)
    if type(family) is not type(value.dist) or not library.find(f"scipy.stats.{value.dist.name}"):
        raise _Unsupported(f"of the family `{value.dist.name}`, which the library does not have")
    if (family.a, family.b) != (value.dist.a, value.dist.b):
        raise _Unsupported("whose family has been given another support")
    return {"_name": value.dist.name, "args": value.args, "kwds": value.kwds}


def _frozen_with(name: str, *parameters: str) -> Callable[[Any], Members]:
    def read(value: Any) -> Members:
        if getattr(value, "allow_singular", False):
            raise _Unsupported("with `allow_singular`")
        return {"_name": name, "args": tuple(getattr(value, x) for x in parameters), "kwds": {}}

    return read


def _multivariate_normal(value: Any) -> Members:
    """SciPy factors the covariance once, and does not look at it again."""
    covariance = value.cov_object
    if covariance.rank < value.dim:
        raise _Unsupported("whose covariance is singular")
    whitener = covariance._LP if type(covariance).__name__ == "CovViaPSD" else covariance.whiten(np.eye(value.dim))
    return {"mean": value.mean, "cov": value.cov, "_whitener": whitener, "_log_det": float(covariance.log_pdet)}


def _piecewise_polynomial(value: Any) -> Members:
    if value.x[0] > value.x[-1]:
        raise _Unsupported("whose breakpoints decrease")
    return _attributes("c", "x", "extrapolate", "axis")(value)


def _interp1d(value: Any) -> Members:
    kind, spline = value._kind, None
    if kind == "nearest-up" or np.isnan(value.x[-1]):
        raise _Unsupported("of the kind 'nearest-up', or with NaN among its points")
    if kind == "spline":
        # SciPy's own spline has the other axes of `y` flattened.
        flat, shape = value._spline, np.moveaxis(value.y, value.axis, 0).shape[1:]
        spline = type(flat).construct_fast(flat.t, flat.c.reshape((-1, *shape)), flat.k, True, value.axis)
    fill: object = "extrapolate"
    if not value._extrapolate:
        sides = [np.unique(side) for side in (value._fill_value_below, value._fill_value_above)]
        if any(len(side) != 1 for side in sides):
            raise _Unsupported("whose `fill_value` is an array")
        fill = tuple(side.item() for side in sides)
    return _attributes("x", "y", "axis", "bounds_error")(value) | {"kind": kind, "fill_value": fill, "spline": spline}


def _univariate_spline(value: Any) -> Members:
    knots, coefficients, degree = value._eval_args
    return {"_t": knots, "_c": coefficients, "_k": int(degree), "ext": value.ext}


def _grid_interpolator(value: Any) -> Members:
    if value.method not in ("linear", "nearest"):
        raise _Unsupported(f"with the method {value.method!r}")
    if type(value.values) is not np.ndarray or np.ndim(value.fill_value):
        raise _Unsupported("whose values are not an array, or whose `fill_value` is one")
    return _attributes("grid", "values", "method", "bounds_error", "fill_value")(value)


def _rotation(value: Any) -> Members:
    if not hasattr(value, "_quat"):
        # Before SciPy 1.17 the quaternions are hidden. A stack can be assigned to, so a copy of one could go stale.
        if not value.single:
            raise _Unsupported("that holds several rotations, which needs SciPy 1.17")
        return {"_quat": value.as_quat()}
    return {"_quat": value._quat[0] if value.single else value._quat}


_READERS: dict[str, tuple[str, Callable[[Any], Members]]] = {
    f"{module}.{foreign}": (f"/{module.replace('.', '/')}:{ours}", read)
    for module, classes, ours, read in [
        ("scipy.stats", "rv_continuous_frozen rv_discrete_frozen", "_FrozenByName", _frozen),
        ("scipy.stats", "multivariate_normal_frozen", "_FactoredNormal", _multivariate_normal),
        ("scipy.stats", "dirichlet_frozen", "_FrozenByName", _frozen_with("dirichlet", "alpha")),
        ("scipy.stats", "multinomial_frozen", "_FrozenByName", _frozen_with("multinomial", "n", "p")),
        ("scipy.stats", "multivariate_t_frozen", "_FrozenByName", _frozen_with("multivariate_t", "loc", "shape", "df")),
        ("scipy.stats", "wishart_frozen", "_FrozenByName", _frozen_with("wishart", "df", "scale")),
        ("scipy.interpolate", "PPoly CubicSpline CubicHermiteSpline", "PPoly", _piecewise_polynomial),
        ("scipy.interpolate", "PchipInterpolator Akima1DInterpolator", "PPoly", _piecewise_polynomial),
        ("scipy.interpolate", "interp1d", "interp1d", _interp1d),
        ("scipy.interpolate", "BSpline", "BSpline", _attributes("t", "c", "k", "extrapolate", "axis")),
        ("scipy.interpolate", "UnivariateSpline LSQUnivariateSpline", "_FitpackSpline", _univariate_spline),
        ("scipy.interpolate", "InterpolatedUnivariateSpline", "_FitpackSpline", _univariate_spline),
        ("scipy.interpolate", "RectBivariateSpline", "RectBivariateSpline", _attributes("tck", "degrees")),
        ("scipy.interpolate", "RegularGridInterpolator", "RegularGridInterpolator", _grid_interpolator),
        ("scipy.spatial.transform", "Rotation", "Rotation", _rotation),
        ("numpy", "poly1d", "poly1d", lambda value: {"_terms": value.coeffs}),
        ("numpy.polynomial", "Polynomial", "Polynomial", _attributes("coef", "domain", "window")),
        ("numpy.polynomial", "Chebyshev", "Chebyshev", _attributes("coef", "domain", "window")),
        ("numpy.polynomial", "Legendre", "Legendre", _attributes("coef", "domain", "window")),
    ]
    for foreign in classes.split()
}
"""The library's class and the reader, by the public path of a class. A subclass may differ, so it has none."""
_LIBRARY_CLASSES = {name for name, _ in _READERS.values()}


def _reader(value: object) -> tuple[str, Callable[[Any], Members]] | None:
    cls = type(value)
    module = cls.__module__
    while module.startswith(("numpy", "scipy")):
        if found := _READERS.get(f"{module}.{cls.__name__}"):
            return found
        module = module.rpartition(".")[0]
    return None


def foreign_members(value: object) -> Members | None:
    """The members of an object that `foreign_type` has accepted, or None for any other kind of object."""
    return found[1](value) if (found := _reader(value)) else None


def foreign_type(value: object, typer: Typer, guards: Guards | None) -> Type | None:
    """The type of one of these objects, or None for any other kind. A global is given `guards`."""
    if is_scipy_sparse(value):
        return _sparse_type(value, typer, guards)
    if not (found := _reader(value)):
        return None
    if guards:
        slots = (name for cls in type(value).__mro__ for name in vars(cls).get("__slots__", ()))
        guards.instance(value, dict.fromkeys(slots))
    try:
        members = found[1](value)
    except _Unsupported as reason:
        return opaque(f"a `{type(value).__name__}` {reason}")
    except AttributeError:
        return opaque(f"a `{type(value).__name__}` of a version that adnb cannot read")
    return typer.record(members, "object", found[0])


def _sparse_type(matrix: Any, typer: Typer, guards: Guards | None) -> Type:
    if matrix.ndim != 2:
        return opaque("a sparse array that does not have two axes")
    if guards:
        guards.instance(matrix, {})
        if matrix.format not in NATIVE_FORMATS:
            guards.condition(_is_unchanged(matrix))
    name = class_name(matrix)
    members = sparse_members(matrix, name)
    # Under a derivative ints count as floats, but those of a pattern never do.
    of_pattern = copy.copy(typer)
    of_pattern.ints_as_floats = False
    if "_csr" in members:
        return Tuple((_sparse_type(members["_csr"], typer, None),), "object", ("_csr",), name)
    items = ((typer if key == "data" else of_pattern).type(member) for key, member in members.items())
    return Tuple(tuple(items), "object", tuple(members), name)


def _is_unchanged(matrix: Any) -> Callable[[], bool]:
    """Compiled code reads a converted copy of this global, so each call has to look for a write to the original."""

    def contents() -> list[bytes]:
        source = matrix if matrix.format in ("dia", "bsr") else matrix.tocsr()
        names = ("data", "offsets") if matrix.format == "dia" else ("data", "indices", "indptr")
        return [getattr(source, name).tobytes() for name in names]

    original = contents()
    return lambda: contents() == original


def is_foreign(type: Type) -> bool:
    return isinstance(type, Tuple) and type.name in _LIBRARY_CLASSES
