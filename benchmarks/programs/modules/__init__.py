"""Model-written NumPy and SciPy modules, which know nothing of adnb and are kept as they were written.

Each has `objective`, which is differentiated by its first argument, and `inputs()`, which gives small arguments.
Twelve are raced, and they were chosen before any was timed. Their larger arguments are here, and their forms for JAX
are in peers/jax_modules.py.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from itertools import pairwise
from types import ModuleType

import numpy as np
from numpy.random import Generator
from scipy.signal import convolve2d

from benchmarks.programs import Arguments

MakeArguments = Callable[[ModuleType, Generator], Arguments]
LAYERS = (64, 128, 64, 10)


@dataclass(frozen=True)
class Raced:
    name: str
    folder: str
    size: str
    make_arguments: MakeArguments

    def module(self) -> ModuleType:
        return import_module(f"{__name__}.{self.folder}.{self.name}")

    def arguments(self) -> Arguments:
        """The same in every process."""
        return self.make_arguments(self.module(), np.random.default_rng(0))


RACED: dict[str, Raced] = {}


def _raced(folder: str, size: str) -> Callable[[MakeArguments], MakeArguments]:
    """The function has the name of its module."""

    def register(make_arguments: MakeArguments) -> MakeArguments:
        RACED[make_arguments.__name__] = Raced(make_arguments.__name__, folder, size, make_arguments)
        return make_arguments

    return register


@_raced("initial", "16 ages in 20 regions, 56 days")
def age_structured_sir(module: ModuleType, random: Generator) -> Arguments:
    ages = np.arange(16)
    mixing = 0.2 + 3 * np.exp(-abs(ages[:, None] - ages))
    travel = 0.9 * np.eye(20) + 0.1 * random.dirichlet(np.ones(20), 20)
    contacts, population = np.kron(travel, mixing), random.uniform(1e4, 6e4, 320)
    truth = random.normal(-3.3, 0.1, 320)
    reported = random.poisson(module.simulate(np.exp(truth), contacts, population, module.SETTINGS))
    return np.full(320, -3.4), contacts, population, reported


@_raced("initial", "20,000 patients, 20 covariates")
def cox_partial(module: ModuleType, random: Generator) -> Arguments:
    covariates, truth = random.normal(size=(20_000, 20)), random.normal(0, 0.2, 20)
    time = random.exponential(5 * np.exp(-covariates @ truth))
    return random.normal(0, 0.1, 20), covariates, time, random.random(20_000) < 0.7


@_raced("initial", f"1,024 samples, layers of {', '.join(map(str, LAYERS))}")
def mlp_classifier(module: ModuleType, random: Generator) -> Arguments:
    weights = np.concatenate([random.normal(0, m**-0.5, (m + 1) * n) for m, n in pairwise(LAYERS)])
    return weights, random.normal(size=(1024, LAYERS[0])), random.integers(0, LAYERS[-1], 1024), LAYERS


@_raced("initial", "20,000 triangles")
def neo_hookean_mesh(module: ModuleType, random: Generator) -> Arguments:
    side = 101
    rest = np.indices((side, side), float).reshape(2, -1).T.copy()
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1, 1)
    triangles = (corners + [[0, side, side + 1], [0, side + 1, 1]]).reshape(-1, 3)
    forces = np.tile([0.0, -0.1], (len(rest), 1))
    return random.normal(0, 0.06, rest.size), rest, triangles, forces, {"E": 10.0, "nu": 0.3}


@_raced("initial", "60,000 points, 3 components")
def normal_mixture(module: ModuleType, random: Generator) -> Arguments:
    return module.inputs()[0], random.normal(random.choice([-2, 0.5, 3], 60_000), 0.7)


@_raced("initial", "256 × 256 pixels")
def phase_retrieval(module: ModuleType, random: Generator) -> Arguments:
    """The size of the image is in the module's globals, so this rebinds them by the module's own formulas."""
    x, y = np.meshgrid(np.linspace(-2, 2, 256), np.linspace(-2, 2, 256))
    r2 = x**2 + y**2
    modes = np.stack([2 * r2 - 1, x**2 - y**2, 2 * x * y, (3 * r2 - 2) * x, (3 * r2 - 2) * y])
    vars(module).update(NPIX=256, X=x, Y=y, R2=r2, PUPIL=r2 <= 1, MODES=modes)
    return module.inputs()


@_raced("initial", "500 segments")
def qubit_pulse(module: ModuleType, random: Generator) -> Arguments:
    return random.normal(0.5, 0.5, 1000), module.inputs()[1]


@_raced("initial", "180 days in steps of an hour")
def seir_rk4(module: ModuleType, random: Generator) -> Arguments:
    days = np.arange(180 * 24 + 1) / 24
    return module.inputs()[0], days, 6000 * np.exp(-(((days - 45) / 12) ** 2))


@_raced("round_1", "20,000 returns")
def garch_volatility(module: ModuleType, random: Generator) -> Arguments:
    return module.inputs()[0], 0.9 * random.standard_t(6, 20_000)


@_raced("round_1", "300 points, 8 dimensions")
def gp_hyperparameters(module: ModuleType, random: Generator) -> Arguments:
    x = random.uniform(-2, 2, (300, 8))
    y = np.sin(2 * x[:, 0]) + 0.3 * x[:, 1] ** 2 + 0.1 * random.normal(size=300)
    return np.log([1.2, 0.05, *np.linspace(0.8, 4, 8)]), x, y


@_raced("round_1", "60,000 bins, filters of 25 and 40")
def spike_train_glm(module: ModuleType, random: Generator) -> Arguments:
    stimulus = random.choice([-1.0, 1.0], 60_000)
    spikes = random.poisson(0.3 * np.exp(0.5 * np.roll(stimulus, 2)))
    basis = np.exp(-np.arange(40)[:, None] / np.geomspace(1, 20, 6))
    return np.hstack([0.8, random.normal(0, 0.2, 25), -0.7, random.normal(0, 0.05, 5)]), stimulus, spikes, basis


@_raced("round_1", "256 × 256 pixels, a blur of 5 × 5")
def tv_deblurring(module: ModuleType, random: Generator) -> Arguments:
    truth, blur = np.kron(random.random((16, 16)), np.ones((16, 16))), module.gaussian_psf()
    observed = convolve2d(truth, blur, mode="same", boundary="symm") + random.normal(0, 0.03, truth.shape)
    return observed.ravel().copy(), observed, blur
