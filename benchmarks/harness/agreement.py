"""A time counts only if the result is right."""

from collections.abc import Mapping

import numpy as np

# As a share of an array's largest entry. One entry of lse's gradient is 1 less a million terms, and keeps 7 digits.
_TOLERANCE = 1e-6


def require_agreement(subject: str, results: Mapping[object, object]) -> None:
    """Stops the run unless each result is the first, to within rounding."""
    (reference, expected), *others = results.items()
    for contender, result in others:
        for wanted, got in zip(_arrays(expected), _arrays(result), strict=True):
            error = np.abs(got - wanted).max() / np.abs(wanted).max() if got.shape == wanted.shape else np.inf
            # Written so that a NaN fails, as does a reference of zeros, which would prove nothing.
            if not error <= _TOLERANCE:
                raise SystemExit(f"{subject}: {contender} differs from {reference}, by {error:.1e} relative")


def _arrays(result: object) -> list[np.ndarray]:
    if isinstance(result, tuple | list):
        return [array for part in result for array in _arrays(part)]
    return [np.asarray(result, dtype=float)]
