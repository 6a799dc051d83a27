"""What a call costs through PyTorch and JAX, and through a pickle. It runs in the environment of `make test`."""

import pickle
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import torch

import adnb
from benchmarks.harness import command
from benchmarks.harness.agreement import require_agreement
from benchmarks.harness.tables import duration, print_table
from benchmarks.harness.timing import Call, race_calls

SOURCE = "def f(w: Array[float], x: Array[float]) -> float:\n    return sum(sin(w) * x)"
BATCH = 1000


def torch_calls(f: adnb.Function) -> dict[str, Call]:
    wrapped, w, x = adnb.to_torch(f), torch.ones(3).double().requires_grad_(), torch.ones(3).double()
    return {
        "`to_torch`: value": partial(wrapped, w, x),
        "`to_torch`: value and gradient": lambda: torch.autograd.grad(wrapped(w, x), w),
        "PyTorch's own operations: value and gradient": lambda: torch.autograd.grad((w.sin() * x).sum(), w),
    }


def jax_calls(f: adnb.Function) -> dict[str, Call]:
    jax.config.update("jax_enable_x64", True)
    wrapped, row, rows = adnb.to_jax(f), jnp.ones(3), jnp.ones((BATCH, 3))
    by_hand = partial(jax.pure_callback, lambda w, x: np.float64(f(w, x)), jax.ShapeDtypeStruct((), float))
    require_agreement("gradient", {"adnb": adnb.grad(f)(row, row), "JAX": np.asarray(jax.grad(wrapped)(row, row))})

    def waited(function: object, argument: object) -> Call:
        return lambda: function(argument, argument).block_until_ready()

    return {
        "`to_jax`: value": waited(wrapped, row),
        "`to_jax` under `jit`: value": waited(jax.jit(wrapped), row),
        "`jax.pure_callback` under `jit`: value": waited(jax.jit(by_hand), row),
        "`to_jax` under `jit`: gradient": waited(jax.jit(jax.grad(wrapped)), row),
        f"`to_jax` under `jit` and `vmap`: {BATCH:,} values": waited(jax.jit(jax.vmap(wrapped)), rows),
    }


def travel_calls(f: adnb.Function) -> dict[str, Call]:
    data, row = pickle.dumps(f), np.ones(3)
    return {"pickling": partial(pickle.dumps, f), "unpickling again, and a call": lambda: pickle.loads(data)(row, row)}


GROUPS = {"torch": torch_calls, "jax": jax_calls, "travel": travel_calls}


def main() -> None:
    options = command.parser(__doc__, GROUPS).parse_args()
    with command.fresh_cache():
        f = adnb.compile(SOURCE).f
        calls = {"a plain call": partial(f, np.ones(3), np.ones(3))}
        for name in options.only or GROUPS:
            calls |= GROUPS[name](f)
        seconds = race_calls(calls, 3 if options.quick else 21)
        print_table("A function of two vectors of 3", ["call", "time"], [(k, duration(v)) for k, v in seconds.items()])


if __name__ == "__main__":
    main()
