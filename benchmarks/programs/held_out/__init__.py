"""A third program of each shape. The compiler is not tuned on these, so they show how far the tuning carries."""

NAMES = (
    "survival",
    "unmixing",
    "ballistics",
    "fluid",
    "power_grid",
    "plume",
    "runoff",
    "forecast",
    "fishery",
    "entropy",
)
"""In the order of the shapes in `benchmarks.programs.sets`."""
