"""The tables of a race. A dash is a contender that failed or disagreed, and the notes say how."""

from collections.abc import Callable, Sequence
from statistics import geometric_mean

from benchmarks.harness.tables import duration, megabytes, print_table, times
from benchmarks.programs.sets import SETS, SHAPES
from benchmarks.racing.contenders import ADNB, ENZYME, FUNCTION, JAX, NUMBA, ONE_THREAD
from benchmarks.racing.results import FASTER_PEER, PLAIN, SINGLE, THREADS, Ratio, Row, judged

_AGAINST_EACH = [Ratio(f"{peer} ÷ adnb", ADNB, (peer,)) for peer in (ENZYME, JAX)]


def print_report(rows: Sequence[Row]) -> None:
    small = [row for row in rows if row.size == "small"]
    _print_times("Gradients", judged(rows), [ADNB, ONE_THREAD, ENZYME, JAX], [FASTER_PEER, SINGLE])
    _print_times("The function itself", judged(rows), [FUNCTION, NUMBA], [PLAIN])
    _print_times("Gradients at the small size", small, [ADNB, ENZYME, JAX], _AGAINST_EACH)
    _print_scaling(rows)
    _print_notes(rows)
    _print_summary(rows)


def print_busy_report(rows: Sequence[Row]) -> None:
    _print_times("Two threads against one, beside a busy core", rows, [ADNB, ONE_THREAD], [THREADS])
    _print_notes(rows)
    print_table(
        "Summary", [THREADS.title, "geometric mean", "worst"], [["", _mean(THREADS, rows), _worst(THREADS, rows)]]
    )


def _cell(spell: Callable[[float], str], value: float | None) -> str:
    return "–" if value is None else spell(value)


def _print_times(title: str, rows: Sequence[Row], names: list[str], ratios: list[Ratio]) -> None:
    names = [name for name in names if any(name in row.seconds for row in rows)]
    ratios = [ratio for ratio in ratios if ratio.over(rows)]
    lines = [
        [row.program, SHAPES[row.program], row.description]
        + [_cell(duration, row.seconds.get(name)) for name in names]
        + [_cell(times, ratio.of(row)) for ratio in ratios]
        for row in rows
    ]
    if names:
        print_table(title, ["program", "shape", "size", *names, *(ratio.title for ratio in ratios)], lines)


def _growth(row: Row, rows: Sequence[Row]) -> float | None:
    medium = [each.seconds.get(ADNB) for each in rows if (each.program, each.size) == (row.program, "medium")]
    return row.seconds[ADNB] / medium[0] if any(medium) and ADNB in row.seconds else None


def _print_scaling(rows: Sequence[Row]) -> None:
    lines = [
        [row.program, _cell(times, _growth(row, rows))]
        + [_cell(megabytes, row.added_bytes.get(name)) for name in (ADNB, ENZYME)]
        for row in rows
        if row.size == "large"
    ]
    if lines:
        headings = ["program", "time, large ÷ medium", "adnb's memory", "Enzyme's memory"]
        print_table("Ten times the work, and the peak that a large gradient adds, its result included", headings, lines)


def _print_notes(rows: Sequence[Row]) -> None:
    lines = [
        [row.program, row.size, f"{name} {text}"] for row in rows for name in row.notes for text in row.notes[name]
    ]
    if lines:
        print_table("Notes. Where Enzyme has no time, the peer is JAX", ["program", "size", "note"], lines)


def _mean(ratio: Ratio, rows: Sequence[Row]) -> str:
    values = [value for value, _ in ratio.over(rows)]
    return times(geometric_mean(values)) if values else "–"


def _extreme(pick: Callable, spell: Callable[[float], str], figures: list[tuple[float, Row]]) -> str:
    if not figures:
        return "–"
    value, row = pick(figures, key=lambda figure: figure[0])
    return f"{spell(value)} ({row.program})"


def _worst(ratio: Ratio, rows: Sequence[Row]) -> str:
    return _extreme(min, times, ratio.over(rows))


def _summary(rows: Sequence[Row]) -> dict[str, str]:
    large = [row for row in rows if row.size == "large"]
    growths = [(growth, row) for row in large if (growth := _growth(row, rows))]
    excesses = [(row.added_bytes[ADNB] - row.added_bytes[ENZYME], row) for row in large if len(row.added_bytes) == 2]
    return {
        "against the faster of Enzyme and JAX, geometric mean": _mean(FASTER_PEER, judged(rows)),
        "the worst program": _worst(FASTER_PEER, judged(rows)),
        "one thread, against Enzyme, geometric mean": _mean(SINGLE, judged(rows)),
        "the function itself, against Numba, geometric mean": _mean(PLAIN, judged(rows)),
        "small size, against the faster peer, the worst": _worst(FASTER_PEER, [r for r in rows if r.size == "small"]),
        "ten times the work, the most time": _extreme(max, times, growths),
        "peak memory over Enzyme's, the most": _extreme(max, megabytes, excesses),
    }


def _print_summary(rows: Sequence[Row]) -> None:
    groups = {name: [row for row in rows if row.program in programs] for name, programs in SETS.items()}
    columns = {name: _summary(group) for name, group in groups.items() if group and (name == "all" or group != rows)}
    lines = [[label, *(column[label] for column in columns.values())] for label in _summary([])]
    print_table("Summary, of the medium and large sizes unless it says otherwise", ["", *columns], lines)
