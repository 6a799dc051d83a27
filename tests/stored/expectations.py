"""What each sample must hold, whatever its format. This runs in the process that has loaded the sample."""

import math

import numpy as np

import adnb


def fit(x):
    assert x["loss"](x["fit"]) == x["module"].loss(x["fit"]) == 4 and x["gradient"](x["fit"]).rate == 8
    assert x["fit"] == x["Fit"](0.5, 3, [1.0, 4.0]) and x["Fit"] is x["module"].Fit and x["module"].K == 2


def objects(x):
    m = x["module"]
    assert isinstance(m, adnb.Module) and m.K == 2 and m.cube(2.0) == x["function"](2.0) == 16
    assert x["narrow"](1.0) == np.float32(1 / 3)
    assert x["declared"](2.0, None, 1.0) == 24 and x["nested"](3.0) == 36 and x["rule"](0.5) == 7
    assert x["options"](1.0, 2.0) == ((2 * math.pi, 1), (math.pi, 2 * math.pi))
    assert x["options"].resolved().recipe.memory == 10**6
    assert x["specialised"](1.0) == 216
    assert x["hessp"](np.ones(1), np.ones(1)).tolist() == [24]
    assert x["partial"](m.cube)(1.0) == 6

    vec = m.Vec(1.0, 2.0)
    assert x["classes"] == [m.Vec, m.Body, m._dVec, m._dfloat]
    assert x["instance"] == m.Body(vec, [vec, vec], [[1], [2, 3]], 4, True)
    assert x["records"].dtype == m.Vec.dtype and x["list type"](vec) == [vec, m.Vec()]

    error, *others = x["errors"]
    assert type(error) is adnb.CompileError
    assert (str(error), error.lineno, error.__notes__) == ("error: a mistake", 3, ["a note"])
    assert [(type(each), each.args) for each in others] == [
        (adnb.ToolchainError, ("a",)),
        (adnb.InternalError, ("b",)),
        (adnb.DerivativeWarning, ("c",)),
    ]

    report = x["report"]
    assert type(report) is type(m.report) and report.summary() in repr(report)
    assert [(each.name, each.label) for each in report] == [
        ("_d_rev_cube", "rev_diff(cube)"),
        ("_d_fwd_twice", "jvp(twice[grad(cube, memory=4096)], wrt=1)"),
    ]
    assert x["signature"].parameters["scale"].default == 2 and x["signature"].return_annotation == "float64"
    assert all(value is getattr(adnb, name) for name, value in x["public"].items())


def rare(x):
    """Built from format 1's own classes: a record of each variant, and an option's error."""
    assert [record.label for record in x["report"]] == x["labels"]
    assert isinstance(x["error"], ValueError) and str(x["error"]) == "a bad option"


def subclass(cls):
    assert repr(cls(3.0, 4.0)) == "Point(x=3.0, y=4.0)" and cls.unit == "cm"


def unflatten(f):
    assert repr(f([3.0, 4.0])) == "Vec(x=3.0, y=4.0)"


def torch_wrapper(f):
    import torch

    x = torch.tensor(2.0, requires_grad=True)
    f(x).backward()
    assert x.grad == 24 and (f.__name__, f._memory) == ("cube", 10**6)


def jax_wrapper(f):
    import jax

    assert jax.jit(jax.grad(lambda x: f(x).sum()))(np.ones(2)).tolist() == [2, 2]
    assert (f.__name__, f._memory, f._result_like) == ("doubled", 10**6, abs)


CHECKS = {
    "fit": fit,
    "rare": rare,
    "protocol_0": objects,
    "protocol_5": objects,
    "cloudpickle": objects,
    "subclass": subclass,
    "unflatten": unflatten,
    "torch": torch_wrapper,
    "jax": jax_wrapper,
}
