"""Which programs the race of gradients runs, and the shape of loop that each stands for."""

GRADBENCH = ("gmm", "ba", "ht", "lstm", "kmeans", "llsq", "lse", "ode", "det", "particle", "saddle")
FIRST = {
    "logistic": "sum over data",
    "perceptron": "sum with a matrix product",
    "kepler": "`while` for each item",
    "lennard_jones": "pairs with a cutoff",
    "springs": "edge list",
    "stencil": "stencil in time",
    "deblur": "convolution",
    "garch": "recurrence",
    "asian_option": "Monte Carlo",
    "rosenbrock": "long reduction",
}
SECOND = ("peaks", "softmax", "marching", "plasma", "ratings", "wave", "filter_bank", "markov", "bond", "correlation")
THIRD = (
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
"""Both are in the order of the shapes above."""
SHAPES = dict.fromkeys(GRADBENCH, "GradBench") | {
    name: shape for names in (FIRST, SECOND, THIRD) for name, shape in zip(names, FIRST.values(), strict=True)
}
SETS = {
    "gradbench": GRADBENCH,
    "first": tuple(FIRST),
    "second": SECOND,
    "third": THIRD,
    "all": tuple(SHAPES),
}
