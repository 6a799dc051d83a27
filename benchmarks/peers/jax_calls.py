"""JAX as its users time it: compiled, with float64 enabled, with its inputs already placed."""

from collections.abc import Callable
from typing import Any

import jax

from benchmarks.harness.agreement import numbers
from benchmarks.harness.timing import Call
from benchmarks.programs import Arguments, Program

jax.config.update("jax_enable_x64", True)


def jitted_call(function: Callable[..., Any], arguments: Arguments) -> Call:
    """Ints are sizes, which JAX must know when it compiles."""
    static = [position for position, argument in enumerate(arguments) if isinstance(argument, int)]
    placed = [argument if isinstance(argument, int) else jax.device_put(numbers(argument)) for argument in arguments]
    jitted = jax.jit(function, static_argnums=static)
    return lambda: jax.block_until_ready(jitted(*placed))


def gradient_calls(program: Program) -> dict[str, Call]:
    arguments = program.arguments()
    return {name: jitted_call(jax.grad(form, program.wrt), arguments) for name, form in program.in_jax().items()}


def hessian_calls(program: Program) -> dict[str, Call]:
    return {name: jitted_call(jax.hessian(form), program.arguments()) for name, form in program.in_jax().items()}


def hessian_times(program: Program, vectors: Arguments) -> object:
    """For checking, not for timing."""
    arguments, [form, *_] = program.arguments(), program.in_jax().values()

    def slope(*point: Any) -> Any:
        gradients = jax.grad(form, program.wrt)(*point)
        return sum((gradient * vector).sum() for gradient, vector in zip(gradients, vectors, strict=True))

    return jitted_call(jax.grad(slope, program.wrt), arguments)()
