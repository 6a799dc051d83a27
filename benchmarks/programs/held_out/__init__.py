"""A second program of each shape. The compiler is not tuned on these, so they show how far the tuning carries."""

NAMES = ("peaks", "softmax", "marching", "plasma", "ratings", "wave", "filter_bank", "markov", "bond", "correlation")
"""In the order of the shapes in `benchmarks.programs.sets`."""
