"""Which programs the race of gradients runs, and the shape of loop that each stands for."""

from benchmarks.programs import held_out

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
HELD_OUT = dict(zip(held_out.NAMES, FIRST.values(), strict=True))
SHAPES = dict.fromkeys(GRADBENCH, "GradBench") | FIRST | HELD_OUT
SETS = {"gradbench": GRADBENCH, "first": tuple(FIRST), "held-out": tuple(HELD_OUT), "all": tuple(SHAPES)}
