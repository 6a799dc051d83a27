"""Figures as Markdown."""

from collections.abc import Iterable, Sequence


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [headings, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"### {title}\n")
    for line in lines:
        print(f"| {' | '.join(map(str.ljust, line, widths))} |")
    print(flush=True)


def duration(seconds: float) -> str:
    units = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6))
    unit, size = next(((unit, size) for unit, size in units if seconds >= size), ("ns", 1e-9))
    return f"{_three_digits(seconds / size)} {unit}"


def times(ratio: float) -> str:
    return f"{_three_digits(ratio)}×"


def megabytes(count: float) -> str:
    return f"{_three_digits(count / 1e6)} MB"


def _three_digits(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
