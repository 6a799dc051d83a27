"""Pickles one of each kind of object with the adnb that is on the path: `python make_samples.py FOLDER`.

Run it once for each new format, and never replace the samples of an earlier one.
"""

import inspect
import pickle
import sys
from functools import partial
from pathlib import Path

import cloudpickle
import numpy as np

import adnb

SOURCE = """
import math

class Vec:
    x: float
    y: float32

class Body:
    at: Vec
    corners: Array[Vec, 2]
    rows: Array[Array[int]]
    count: int32
    flag: bool

def cube(x: float) -> float:
    return K * x * x * x

def twice(f: Callable[[float], float], x: float) -> float:
    return f(f(x))

def quartic(w: Array[float], scale: float = 2.0) -> float:
    return scale * w[0] ** 4

def with_aux(a: float, b: float) -> tuple[float, float]:
    return a * b * math.pi, a

def doubled(x: Array[float]) -> Array[float]:
    return 2 * x

def rounded(x: float) -> float:
    return floor(x)

@custom_rev(rounded)
def rule(x: In[float], dx: Out[float], dy: In[float]):
    dx += 7 * dy

d_cube = rev_diff(cube)
"""


def objects(m):
    """All that plain `pickle` takes, apart from the wrappers, which import their library when they load."""
    error = adnb.CompileError("error: a mistake", 3)
    error.add_note("a note")
    vec = m.Vec(1.0, 2.0)
    adnb.jvp(m.twice, "x")(adnb.grad(m.cube, memory=4096), 1.0, 1.0)
    return {
        "module": m,
        "function": m.cube,
        "narrow": adnb.compile("def f(x: float) -> float:\n    return x / 3", precision=32).f,
        "declared": m.d_cube,
        "nested": adnb.grad(adnb.grad(m.cube)),
        "options": adnb.value_and_grad(m.with_aux, ("b", 0), has_aux=True, memory=10**6),
        "rule": adnb.grad(m.rounded),
        "specialised": m.twice.specialised([adnb.grad(m.cube)]),
        "hessp": adnb.hessp(m.quartic),
        "classes": [m.Vec, m.Body, m._dVec, m._dfloat],
        "instance": m.Body(vec, [vec, vec], [[1], [2, 3]], 4, True),
        "records": np.ones(2, m.Vec.dtype),
        "list type": m.Vec * 2,
        "errors": [error, adnb.ToolchainError("a"), adnb.InternalError("b"), adnb.DerivativeWarning("c")],
        "report": m.report,
        "signature": inspect.signature(m.quartic),
        "partial": partial(adnb.grad, wrt="x"),
        "public": {name: getattr(adnb, name) for name in adnb.__all__},
    }


def wrappers(m):
    return {
        "torch": adnb.to_torch(m.cube, memory=10**6),
        "jax": adnb.to_jax(m.doubled, result_like=abs, memory=10**6),
    }


def subclass(m):
    return type(m.Vec)("Point", (m.Vec,), {"__module__": "__main__", "unit": "cm"})


def module():
    return adnb.compile(SOURCE, constants={"K": 2.0})


if __name__ == "__main__":
    folder, m = Path(sys.argv[1]), module()
    folder.mkdir()
    found = objects(m)
    for name, data in {
        # The first two protocols rebuild objects by another route than the later ones.
        "protocol_0": pickle.dumps(found, 0),
        "protocol_5": pickle.dumps(found, 5),
        "cloudpickle": cloudpickle.dumps(found),
        "subclass": cloudpickle.dumps(subclass(m)),
        "unflatten": cloudpickle.dumps(adnb.flatten(m.Vec(1.0, 2.0))[1]),
        **{name: pickle.dumps(wrapper) for name, wrapper in wrappers(m).items()},
    }.items():
        (folder / f"{name}.pickle").write_bytes(data)
