"""Enzyme's gradient of a program's own loops, through the clang that enzyme-ad ships."""

from functools import partial

import jax
import numpy as np
from enzyme_ad.jax import cpp_call
from llvmlite import binding

from benchmarks.harness.agreement import numbers
from benchmarks.harness.timing import Call
from benchmarks.peers.cpp import gradient_source
from benchmarks.peers.jax_calls import jitted_call
from benchmarks.programs import Program

# These go to clang's cc1, which has no `-march=native` and leaves it to the driver to spell out `-ffast-math`.
_OPTIMISE = "-O3 -vectorize-loops -vectorize-slp -ffp-contract=fast"
_FAST_MATH = (
    "-ffast-math -ffinite-math-only -funsafe-math-optimizations -menable-no-infs -menable-no-nans -fno-signed-zeros "
    "-mreassociate -freciprocal-math"
)


def gradient_calls(program: Program) -> dict[str, Call]:
    arguments = tuple(map(numbers, program.arguments()))
    arrays = tuple(argument for argument in arguments if isinstance(argument, np.ndarray))
    active = [np.atleast_1d(arguments[position]) for position in program.wrt]
    shapes = [jax.core.ShapedArray(each.shape, each.dtype) for each in active]
    source = gradient_source(program, arguments)

    def call(flags: str) -> Call:
        argv = tuple(f"{_OPTIMISE} {_this_cpu()} {flags}".split())
        return jitted_call(partial(cpp_call, out_shapes=shapes, source=source, fn="run", argv=argv), arrays)

    return {"strict": call(""), "fast-math": call(_FAST_MATH)}


def _this_cpu() -> str:
    # A virtual machine may hide AVX-512 from a CPU whose name implies it.
    hidden = "" if binding.get_host_cpu_features().get("avx512f", True) else "-target-feature -avx512f"
    return f"-target-cpu {binding.get_host_cpu_name()} {hidden}"
