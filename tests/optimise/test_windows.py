"""Windows that move with a loop: their cut-short edges, the indices that cancel in them, and their gathers."""

import numpy as np
import pytest

import adnb
from tests.plain import Plain, as_python

pytestmark = pytest.mark.usefixtures("threads")
LENGTHS = (0, 1, 2, 5, 8, 17, 33, 70)
FILTER = """
def f(x: Array[float], h: Array[float], r: int) -> float:
    n = len(x)
    total = 0.0
    for i in range(n):
        s = 0.0
        for j in range({span}):
            {term}
        total += sin(s)
    return total
"""


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


@pytest.mark.parametrize(
    ("span", "term", "precision"),
    [
        ("max(i - r, 0), min(i + r + 1, n)", "s += h[j - i + r] * x[j]", 64),
        ("max(i - r, 0), min(i + r + 1, n)", "s += h[j - i + r] * x[j]", 32),
        ("min(i + 1, r)", "s += h[j] * x[i - j]", 64),
        ("min(r, n)", "s += h[j] * x[j - i if i - j < 0 else i - j]", 64),
    ],
)
def test_a_window_that_is_cut_short_or_reflected(span, term, precision):
    plain = Plain(FILTER.format(span=span, term=term), precision)
    assert "runs within the lanes" in plain.f.show("loops")
    for n in LENGTHS:
        for r in (-2, 0, 1, 3, 40):
            plain.assert_value(normal(n), normal(81), r)
            plain.assert_gradient(normal(n), normal(81), r)


def test_a_filter_may_write_what_it_reads():
    source = """
def f(x: Array[float], y: Array[float], r: int):
    for i in range(len(y)):
        s = 0.0
        for j in range(max(i - r, 0), min(i + r + 1, len(x))):
            s += 0.2 * x[j]
        y[i] = s
"""
    f = adnb.compile(source).f
    for part in (slice(None), slice(3, None), slice(None, None, -1)):
        ours, theirs = normal(70), normal(70)
        f(ours, ours[part], 2)
        as_python(source)(theirs, theirs[part], 2)
        assert ours == pytest.approx(theirs)


def test_the_first_bad_index_of_a_window_is_the_one_reported():
    f = Plain(FILTER.format(span="max(i - r, 0), min(i + r + 1, n)", term="s += h[j - i + r] * x[2 * j]")).f
    with pytest.raises(IndexError, match="index 64 .* `x`"):
        f(normal(64), normal(5), 2)
    with pytest.raises(IndexError, match="index 4 .* `h`"):
        f(normal(64), normal(4), 2)


def test_an_index_that_cancels_leaves_a_range_of_one_length():
    plain = Plain(FILTER.format(span="i - r, i + r + 1", term="s += h[j - i + r] * x[j % n]"))
    assert "runs within the lanes" in plain.f.show("loops")
    for n in LENGTHS:
        for r in (-1, 0, 2, 40):
            plain.assert_value(normal(n), normal(81), r)
            plain.assert_gradient(normal(n), normal(81), r)


def test_what_is_left_when_an_index_cancels_still_wraps():
    f = adnb.compile("""
def f(n: int, a: int) -> int:
    t = 0
    for i in range(n):
        for j in range(i, i + 3):
            t += (j * 6364136223846793005 + a) * 1442695040888963407 - i * 6364136223846793005 * 1442695040888963407
    return t
""").f
    assert f(5, 7) % 2**64 == 5 * sum((k * 6364136223846793005 + 7) * 1442695040888963407 for k in range(3)) % 2**64


@pytest.mark.parametrize("offset", [0, -9, 2**31 - 20])
def test_an_interior_ends_where_an_int32_wraps(offset):
    source = """
def f(x: Array[float], offset: int) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[max(i - 1, 0)]
        if max(i - 1, 0) + offset > 5:
            total += x[i]
    return total
"""
    x, before = np.arange(50, dtype=np.float32), np.maximum(np.arange(50, dtype=np.int32) - 1, 0)
    assert adnb.compile(source, precision=32).f(x, offset) == x[before].sum() + x[before + np.int32(offset) > 5].sum()


@pytest.mark.parametrize("index", ["(r - i) // 3 + 9", "(n - 1 - i) // 2", "(r - 2 * i) // 4 + n // 2"])
def test_a_quotient_that_may_be_negative_is_still_checked(index):
    f = adnb.compile(f"""
def f(x: Array[float], y: Out[Array[float]], r: int):
    n = len(y)
    for i in range(n):
        y[i] = x[{index}]
""").f
    for n, r in [(16, 0), (32, 0), (32, 5), (64, -3), (64, 36), (64, 200)]:
        x, y, at = normal(n // 2 + 4), np.zeros(n), eval(index, {"i": np.arange(n), "n": n, "r": r})
        if len(bad := at[(at < -len(x)) | (at >= len(x))]):
            with pytest.raises(IndexError, match=f"index {bad[0]} "):
                f(x, y, r)
        else:
            f(x, y, r)
            assert (y == x[at]).all()


RECTIFIED = """
def f(x: Array[float], w: Array[float]) -> float:
    total = 0.0
    for i in range((len(x) - len(w)) // {stride}):
        c = x[i] * x[i + 1]
        s = 0.0
        for j in range(len(w)):
            s += {weight} * x[{stride} * i + j]
        s = {output}
        if s > 0.0:
            total += s * s
    return total
"""


@pytest.mark.parametrize(
    ("stride", "weight", "output"),
    [(2, "w[j]", "s"), (3, "w[0]", "s"), (1, "c * w[j]", "s * w[0] + c * w[1]")],
    ids=["nothing is kept", "a product is kept", "only some terms need what is kept"],
)
def test_a_gather_reads_nothing_that_was_skipped_for_a_zero_adjoint(stride, weight, output):
    plain = Plain(RECTIFIED.format(stride=stride, weight=weight, output=output))
    for n in (*LENGTHS, 71, 400, 403):
        # The first call leaves its values in the memory that the second gets.
        plain.assert_gradient(1 + normal(n) ** 2, np.ones(3))
        plain.assert_gradient(normal(n), normal(3))


PAIRS = """
def f(x: Array[float], forces: Array[float], n: int, m: int) -> float:
    total = 0.0
    for i in range(n):
        for j in range(m):
            if {test}:
                gap = x[{own}] - x[j]
                forces[{own}] += gap / (1.0 + gap * gap)
                total += sqrt(1.0 + gap * gap)
    return total
"""


@pytest.mark.parametrize(("test", "own"), [("i != j", "i"), ("j < i", "i - 1"), ("j > i", "i + 1")])
def test_an_iteration_s_own_cells_under_a_branch(test, own):
    plain = Plain(PAIRS.format(test=test, own=own))
    assert own != "i" or "row_x" in plain.f.show("c")
    for n in LENGTHS:
        plain.assert_value(normal(n), normal(n + 1)[:n], n, n)
    # No cell is reached, so none need exist.
    plain.assert_value(normal(0), normal(0), 40, 0)
    with pytest.raises(IndexError, match="index 31 .* `forces`"):
        plain.f(normal(40), normal(31), 40, 40)


def test_own_cells_are_not_read_ahead_if_another_name_writes_them():
    plain = Plain(PAIRS.format(test="i != j", own="i"))
    ours, theirs = normal(33), normal(33)
    assert plain.f(ours, ours, 33, 33) == pytest.approx(as_python(plain.source)(theirs, theirs, 33, 33))
    assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("test", ["at[i] > 0", "i < layer", "i % 3 == 1"])
def test_a_check_under_a_branch_fails_only_if_it_is_reached(test):
    plain = Plain(f"""
def f(x: Array[float], y: Array[float], at: Array[int], layer: int) -> float:
    total = 0.0
    for i in range(len(x)):
        if {test}:
            total += sin(x[i] * y[i])
    return total
""")
    at = (np.arange(40) < 38).astype(int)
    for length in (38, 40):
        plain.assert_value(normal(40), normal(length), at, 38)
    with pytest.raises(IndexError, match="index 34 "):
        plain.f(normal(40), normal(34), at, 38)
