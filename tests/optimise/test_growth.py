"""No pass, and no derivative, adds asymptotic work: counted in steps and bytes, with no clock."""

from pathlib import Path

import numpy as np
import pytest

import adnb
from tests.mutation.counting import counted

SOURCE = Path(__file__).with_name("growth.loma").read_text()
N = 3000
# Quadratic work would be hundreds of times the function's at these sizes.
MOST_EXCESS = 30
ONES, SQUARE = np.full(N, 0.5), np.full((300, 300), 0.01) + np.eye(300)
NEIGHBOURS = (np.arange(N)[:, None] + [1, 7, 100]) % N
CALLS = {
    "taps_outermost": (ONES, np.ones(5)),
    "image_taps_outermost": (SQUARE, np.ones((2, 3))),
    "lagged_products": (ONES, 4),
    "channels": (ONES,),
    "wide_offset": (ONES, 100_003),
    "spikes": (np.ones(400), np.arange(N) % 1000 == 0),
    "delay": (ONES, 1000),
    "gauss_seidel": (ONES, NEIGHBOURS),
    "banded_elimination": (SQUARE, 2),
    "diagonal_steps": (SQUARE,),
    "far_cells": (ONES,),
    "part_of_scratch": (ONES, np.arange(N) % 3 + 1),
    "nothing_active": (ONES, np.zeros(N, int)),
    "windows_never_reached": (np.ones(3 * N), ONES, np.zeros(N), 2),
    "reads_in_an_empty_loop": (ONES, 1, 0),
    "scatter_into_part_of_scratch": (ONES, 3),
    "sums_under_a_branch": (np.ones(4 * N), np.zeros(4 * N, bool)),
}


@pytest.mark.parametrize("name", CALLS)
def test_work_stays_in_proportion(name, monkeypatch):
    arguments = CALLS[name]
    with monkeypatch.context() as patch:
        patch.setenv("ADNB_DISABLE_PASSES", "all")
        f = getattr(adnb.compile(SOURCE), name)
        with counted() as plain:
            value = f(*arguments)
        with counted():
            expected = adnb.grad(f)(*arguments)
    budget, f = MOST_EXCESS * (plain.steps + sum(map(np.size, arguments))), getattr(adnb.compile(SOURCE), name)
    with counted() as cost:
        assert f(*arguments) == pytest.approx(value)
    assert cost.steps < budget  # Scratch that is not cleared takes no time, and is used again by the next iteration.
    with counted(budget):
        assert adnb.grad(f)(*arguments) == pytest.approx(expected)
