"""A second program of each shape. The compiler is not tuned on these, so they show how far the tuning carries."""

NAMES = ()
