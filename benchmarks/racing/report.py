"""The tables of a race. A dash is a contender that has no form of the program, or whose failure is in the notes."""

from collections.abc import Callable, Sequence
from statistics import geometric_mean

from benchmarks.harness.tables import duration, megabytes, print_table, times
from benchmarks.programs.sets import SHAPES
from benchmarks.racing.contenders import ADNB, BY_HAND, ENZYME, FUNCTION, JAX, NUMBA, ONE_THREAD
from benchmarks.racing.results import (
    FASTER_PEER,
    PLAIN,
    RESPELLED,
    SINGLE,
    THREADS,
    Ratio,
    Row,
    grouped,
    judged,
    natural_and_scalar,
)

Figures = list[tuple[float, Row]]

_NONE = "–"
_AGAINST_EACH = [Ratio(f"{peer} ÷ adnb", ADNB, (peer,)) for peer in (ENZYME, JAX)]


def print_report(rows: Sequence[Row]) -> None:
    kinds = natural_and_scalar(rows)
    for kind, own in kinds.items():
        gradients = [ADNB, ONE_THREAD, BY_HAND, ENZYME, JAX]
        _print_times(f"Gradients of {kind}", judged(own), gradients, [FASTER_PEER, SINGLE, RESPELLED])
        _print_times(f"The functions themselves, of {kind}", judged(own), [FUNCTION, NUMBA], [PLAIN])
        _print_times(f"Gradients of {kind} at the small size", _at("small", own), [ADNB, ENZYME, JAX], _AGAINST_EACH)
        _print_scaling(kind, own)
    _print_notes(rows)
    for kind, own in kinds.items():
        _print_summary(kind, own)


def print_busy_report(rows: Sequence[Row]) -> None:
    _print_times("Two threads against one, beside a busy core", rows, [ADNB, ONE_THREAD], [THREADS])
    _print_notes(rows)
    figures = {kind: THREADS.over(own) for kind, own in natural_and_scalar(rows).items()}
    lines = [[kind, _mean(own), _extreme(min, times, own)] for kind, own in figures.items()]
    print_table("Summary", [THREADS.title, "geometric mean", "worst"], lines)


def _at(size: str, rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.size == size]


def _cell(spell: Callable[[float], str], value: float | None) -> str:
    return _NONE if value is None else spell(value)


def _print_times(title: str, rows: Sequence[Row], names: list[str], ratios: list[Ratio]) -> None:
    names = [name for name in names if any(name in row.seconds for row in rows)]
    ratios = [ratio for ratio in ratios if ratio.over(rows)]
    lines = [
        [row.program, row.style if row.is_natural else SHAPES[row.program], row.description]
        + [_cell(duration, row.seconds.get(name)) for name in names]
        + [_cell(times, ratio.of(row)) for ratio in ratios]
        for row in rows
    ]
    if names:
        print_table(title, ["program", "shape", "size", *names, *(ratio.title for ratio in ratios)], lines)


def _growth(row: Row, rows: Sequence[Row]) -> float | None:
    medium = [each.seconds.get(ADNB) for each in _at("medium", rows) if each.key == row.key]
    return row.seconds[ADNB] / medium[0] if medium and medium[0] and ADNB in row.seconds else None


def _memory_over_jax(row: Row) -> float | None:
    if not row.added_bytes.keys() >= {ADNB, JAX}:
        return None
    # Resident memory is not known more finely than this, and a call may add none.
    ours, theirs = (max(row.added_bytes[name], 1e6) for name in (ADNB, JAX))
    return ours / theirs


def _memory_above_enzyme(row: Row) -> float | None:
    return row.added_bytes[ADNB] - row.added_bytes[ENZYME] if row.added_bytes.keys() >= {ADNB, ENZYME} else None


def _print_scaling(kind: str, rows: Sequence[Row]) -> None:
    large = _at("large", rows)
    columns = {"time, large ÷ medium": [_cell(times, _growth(row, rows)) for row in large]}
    for name in (ADNB, ENZYME, JAX):
        columns[f"{name}'s memory"] = [_cell(megabytes, row.added_bytes.get(name)) for row in large]
    columns["adnb's ÷ JAX's, each at least 1 MB"] = [_cell(times, _memory_over_jax(row)) for row in large]
    if columns := {heading: cells for heading, cells in columns.items() if set(cells) - {_NONE}}:
        title = f"Ten times the work for {kind}, and the peak that a large gradient adds, its result included"
        print_table(title, ["program", *columns], zip([row.program for row in large], *columns.values(), strict=True))


def _print_notes(rows: Sequence[Row]) -> None:
    lines = [
        [row.program, row.size, f"{name} {text}"] for row in rows for name in row.notes for text in row.notes[name]
    ]
    if lines:
        print_table("Notes. Where Enzyme has no time, the peer is JAX", ["program", "size", "note"], lines)


def _figures(measure: Callable[[Row], float | None], rows: Sequence[Row]) -> Figures:
    return [(value, row) for row in rows if (value := measure(row)) is not None]


def _mean(figures: Figures) -> str:
    return times(geometric_mean(value for value, _ in figures)) if figures else _NONE


def _extreme(pick: Callable, spell: Callable[[float], str], figures: Figures) -> str:
    if not figures:
        return _NONE
    value, row = pick(figures, key=lambda figure: figure[0])
    return f"{spell(value)} ({row.program})"


def _summary(rows: Sequence[Row]) -> dict[str, str]:
    large, against_peers = _at("large", rows), FASTER_PEER.over(judged(rows))
    growths, memories = _figures(lambda row: _growth(row, rows), large), _figures(_memory_over_jax, large)
    # A mean that lacks a program must not pass for that of the whole set.
    failed = dict.fromkeys(row.program for row in rows if ADNB not in row.seconds)
    return {
        "against the faster of Enzyme and JAX, geometric mean": _mean(against_peers),
        "the worst program": _extreme(min, times, against_peers),
        "left out, because adnb failed": ", ".join(failed) or _NONE,
        "one thread, against Enzyme, geometric mean": _mean(SINGLE.over(judged(rows))),
        "the function itself, against Numba, geometric mean": _mean(PLAIN.over(judged(rows))),
        "time over that of the form by hand, the most": _extreme(max, times, RESPELLED.over(judged(rows))),
        "small size, against the faster peer, the worst": _extreme(min, times, FASTER_PEER.over(_at("small", rows))),
        "ten times the work, the time, geometric mean": _mean(growths),
        "ten times the work, the most time": _extreme(max, times, growths),
        "peak memory over Enzyme's, the most": _extreme(max, megabytes, _figures(_memory_above_enzyme, large)),
        "peak memory ÷ JAX's, geometric mean": _mean(memories),
        "peak memory ÷ JAX's, the most": _extreme(max, times, memories),
    }


def _print_summary(kind: str, rows: Sequence[Row]) -> None:
    """A column for each set and each style, where there are several."""
    splits = grouped(rows, lambda row: row.group), grouped(rows, lambda row: row.style)
    parts = [*(part for split in splits if len(split) > 1 for part in split.items()), ("all", rows)]
    columns = [_summary(part) for _, part in parts]
    lines = [[label, *(column[label] for column in columns)] for label in columns[-1] if columns[-1][label] != _NONE]
    if lines:
        title = f"Summary of {kind}, at the medium and large sizes unless it says otherwise"
        print_table(title, ["", *(heading for heading, _ in parts)], lines)
