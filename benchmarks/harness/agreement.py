"""A time counts only if the result is right."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

Digest = list[list[float]]
"""A few sums for each array of a result: small enough to send to another process, and to keep for a later run."""
_DIGEST_LENGTH = 32

# As a share of an array's largest entry. One entry of lse's gradient is 1 less a million terms, and keeps 7 digits.
_TOLERANCE = 1e-6


def require_agreement(subject: str, results: Mapping[object, object], tolerance: float = _TOLERANCE) -> None:
    """Stops the run unless each result is the first, to within rounding."""
    (reference, expected), *others = results.items()
    for contender, result in others:
        # Written so that a NaN fails, as does a reference of zeros, which would prove nothing.
        if not (error := difference(expected, result)) <= tolerance:
            raise SystemExit(f"{subject}: {contender} differs from {reference}, by {error:.1e} relative")


def difference(expected: object, result: object) -> float:
    """The largest in any array, as a share of that array's largest entry."""
    errors = [
        np.abs(got - wanted).max() / np.abs(wanted).max() if got.shape == wanted.shape else np.inf
        for wanted, got in zip(_arrays(expected), _arrays(result), strict=True)
    ]
    return float(np.max(errors))


def digest(result: object) -> Digest:
    """Every entry counts, with a weight of its own, so that one which is wrong or misplaced shows."""
    sums = []
    for array in _arrays(result):
        weighted = array.ravel() * np.random.default_rng(0).uniform(-1.0, 1.0, array.size)
        sums.append([float(part.sum()) for part in np.array_split(weighted, _DIGEST_LENGTH)])
    return sums


def numbers(array: Any) -> Any:
    """An array of structs, with its members along a last axis. Anything else is left as it is."""
    return (
        structured_to_unstructured(np.asarray(array)) if isinstance(array, np.ndarray) and array.dtype.names else array
    )


def _arrays(result: object) -> list[np.ndarray]:
    if isinstance(result, tuple) or (isinstance(result, list) and not isinstance(result[0], float)):
        return [array for part in result for array in _arrays(part)]
    return [np.asarray(numbers(result), dtype=float)]
