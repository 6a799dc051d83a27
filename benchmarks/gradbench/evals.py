"""Each function of each eval, from GradBench's input to the call that is timed and the form of its output."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import adnb
from benchmarks.harness.timing import Call
from benchmarks.programs import Arguments, program_named

Fields = dict[str, Any]
Read = Callable[[Fields], Arguments]
Present = Callable[[Any], object]


def _unchanged(result: object) -> object:
    return result


class Task(NamedTuple):
    call: Call
    present: Present = _unchanged


Functions = dict[str, Callable[[Any], Task]]


def _own_source(name: str) -> str:
    return Path(__file__).with_name(f"{name}.loma").read_text()


@cache
def _module(name: str) -> Any:
    return adnb.compile(f"{program_named(name).source}\n{_own_source(name)}")


def _floats(given: Fields, *names: str) -> Arguments:
    return tuple(np.array(given[name], dtype=float) for name in names)


def _task(name: str, function: str, read: Read, present: Present = _unchanged) -> Callable[[Fields], Task]:
    return lambda given: Task(partial(getattr(_module(name), function), *read(given)), present)


def _primal_and_gradient(name: str, primal: str, read: Read, present: Present = _unchanged) -> Functions:
    return {"primal": _task(name, primal, read), "gradient": _task(name, "gradient", read, present)}


def _objective_and_jacobian(name: str, read: Read, **present: Present) -> Functions:
    functions = {"objective": "objective", "jacobian": "d_objective"}
    return {key: _task(name, functions[key], read, present.get(key, _unchanged)) for key in functions}


def _read_gmm(given: Fields) -> Arguments:
    return *_floats(given, "alpha", "mu", "q", "l", "x"), given["m"], given["gamma"]


def _read_ba(given: Fields) -> Arguments:
    """The input has one camera, point, weight and feature, which stand for all."""
    camera, point, weight, feature = _floats(given, "cam", "x", "w", "feat")
    order = np.arange(given["p"])
    pairs = np.column_stack([order % given["n"], order % given["m"]])
    cameras, points = np.tile(camera, (given["n"], 1)), np.tile(point, (given["m"], 1))
    return cameras, points, np.full(len(order), weight), pairs, np.tile(feature, (len(order), 1))


def _ba_errors(result: tuple[np.ndarray, np.ndarray]) -> Fields:
    pixels, weights = result
    return {
        "reproj_error": {"elements": pixels[0], "repeated": len(pixels)},
        "w_err": {"element": weights[0], "repeated": len(weights)},
    }


def _ba_matrix(result: tuple[np.ndarray, ...]) -> Fields:
    """The entries repeat, so GradBench takes the first thirty of each array and the last."""
    return {key: np.append(array[:30], array[-1]) for key, array in zip(("rows", "cols", "vals"), result, strict=True)}


def _read_ht(given: Fields) -> Arguments:
    data, model = given["data"], given["data"]["model"]
    theta, us = _floats(given, "theta", "us")
    shape = _floats(model, "base_relatives", "inverse_base_absolutes", "base_positions", "weights")
    hand = np.array(model["parents"]), *shape, -1.0 if model["is_mirrored"] else 1.0
    mesh = np.array(model["triangles"], dtype=int).reshape(-1, 3), np.array(data["correspondences"])
    parameters = np.concatenate([np.zeros(2 if len(us) else 0), theta])
    return parameters, us.reshape(-1, 2), *hand, *mesh, *_floats(data, "points")


def _read_lstm(given: Fields) -> Arguments:
    return _floats(given, "main_params", "extra_params", "state", "sequence")


def _read_kmeans(given: Fields) -> Arguments:
    return _floats(given, "centroids", "points")


def _read_det(given: Fields) -> Arguments:
    return (np.array(given["A"], dtype=float).reshape(given["ell"], given["ell"]),)


def _nested(name: str, field: str) -> Functions:
    """The letters are the modes, forward or reverse, of the outer derivative and of the inner one."""

    def task(modes: str, given: Fields) -> Task:
        constants = {"OUTER_REVERSE": int(modes[0] == "r"), "INNER_REVERSE": int(modes[1] == "r")}
        module = adnb.compile(f"{_own_source('descent')}\n{_own_source(name)}", constants=constants)
        return Task(partial(module.search, np.array(given[field], dtype=float, ndmin=1)))

    return {modes: partial(task, modes) for modes in ("ff", "fr", "rf", "rr")}


def _hello(function: str, x: float) -> Task:
    """The input is a bare number, where every other eval's has fields."""
    return Task(partial(getattr(adnb.compile(_own_source("hello")), function), x))


EVALS: dict[str, Functions] = {
    "hello": {function: partial(_hello, function) for function in ("square", "double")},
    "gmm": _objective_and_jacobian(
        "gmm", _read_gmm, jacobian=lambda parts: dict(zip(("alpha", "mu", "q", "l"), parts, strict=True))
    ),
    "ba": _objective_and_jacobian("ba", _read_ba, objective=_ba_errors, jacobian=_ba_matrix),
    "ht": _objective_and_jacobian("ht", _read_ht),
    "lstm": {
        "objective": _task("lstm", "lstm", _read_lstm),
        "jacobian": _task("lstm", "gradient", _read_lstm, partial(np.concatenate, axis=None)),
    },
    "kmeans": {"cost": _task("kmeans", "kmeans", _read_kmeans), "dir": _task("kmeans", "newton_step", _read_kmeans)},
    "llsq": _primal_and_gradient("llsq", "llsq", lambda given: (*_floats(given, "x"), given["n"])),
    "lse": _primal_and_gradient("lse", "lse", lambda given: _floats(given, "x")),
    "ode": _primal_and_gradient("ode", "final_state", lambda given: (*_floats(given, "x"), given["s"])),
    "det": _primal_and_gradient("det", "det", _read_det, np.ravel),
    "particle": _nested("particle", "w"),
    "saddle": _nested("saddle", "start"),
}
