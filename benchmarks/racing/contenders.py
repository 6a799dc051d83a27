"""Who races, and what each does inside its own process."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from importlib import import_module

import adnb
from benchmarks.harness.agreement import Digest, digest
from benchmarks.harness.memory import peak_of, return_freed_memory
from benchmarks.harness.timing import Call, Sampler, rest, sampler
from benchmarks.programs import Program

ADNB, ONE_THREAD, ENZYME, JAX, FUNCTION, NUMBA = "adnb", "one thread", "Enzyme", "JAX", "function", "Numba"
BY_HAND = "by hand"


@dataclass(frozen=True)
class Contender:
    calls: Callable[[Program], dict[str, Call]]
    """One for each form. Nothing is compiled until it is called."""
    checks: str | None = None
    """The contender whose result this one's must match."""
    margin: float = 1.0
    """A form runs at the later sizes only if it was within this factor of the fastest."""
    enters: Callable[[Program], bool] = lambda program: True


def _gradient(program: Program) -> dict[str, Call]:
    return {"": program.gradient_call()}


def _gradient_by_hand(program: Program) -> dict[str, Call]:
    function = getattr(adnb.compile(program.by_hand), program.name)
    return {"": partial(adnb.grad(function, program.wrt), *program.arguments())}


def _function(program: Program) -> dict[str, Call]:
    return {"": partial(program.function(), *program.arguments())}


def _peer(module: str, function: str, program: Program) -> dict[str, Call]:
    return getattr(import_module(f"benchmarks.peers.{module}"), function)(program)


def _is_scalar(program: Program) -> bool:
    return not program.is_natural


def _has_cpp(program: Program) -> bool:
    return _is_scalar(program) or program.cpp is not None


OURS = {
    ADNB: Contender(_gradient),
    ONE_THREAD: Contender(_gradient, ADNB),
    BY_HAND: Contender(_gradient_by_hand, ADNB, enters=lambda program: program.by_hand is not None),
    # Only Numba checks its result.
    FUNCTION: Contender(_function, enters=_is_scalar),
}
PEERS = {
    ENZYME: Contender(partial(_peer, "enzyme_calls", "gradient_calls"), ADNB, enters=_has_cpp),
    # Its forms differ in their use of memory, so their order can change with the size.
    JAX: Contender(partial(_peer, "jax_calls", "gradient_calls"), ADNB, margin=2.0),
    NUMBA: Contender(partial(_peer, "numba_calls", "function_calls"), FUNCTION, enters=_is_scalar),
}
CONTENDERS = OURS | PEERS

_calls: dict[str, Call] = {}
_samplers: dict[str, Sampler] = {}


def load(name: str, program: Program, forms: Collection[str] | None) -> list[str]:
    _calls.clear()
    _samplers.clear()
    _calls.update(CONTENDERS[name].calls(program))
    return [form for form in _calls if forms is None or form in forms]


def first_result(form: str) -> Digest:
    return digest(_calls[form]())


def sample(form: str) -> float:
    if form not in _samplers:
        _samplers[form] = sampler(_calls[form], warm=True)
    return _samplers[form]()


def added_bytes(form: str) -> int:
    return peak_of(_calls[form]).added


def added_by_jax(program: Program, form: str) -> int:
    """For a new process, since XLA's threads would reuse what they freed while they were timed."""
    return_freed_memory()
    call = PEERS[JAX].calls(program)[form]
    call()
    # It frees its buffers after the result is ready.
    rest()
    return peak_of(call).added


def added_by_first_call(program: Program) -> int:
    """For a new process, since adnb keeps its arrays for the next call. The small size loads the code and no more."""
    program.sized("small").gradient_call()()
    return peak_of(program.gradient_call()).added
