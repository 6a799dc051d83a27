"""Who races, and what each does inside its own process."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from importlib import import_module

from benchmarks.harness.agreement import Digest, digest
from benchmarks.harness.memory import peak_of
from benchmarks.harness.timing import Call, Sampler, sampler
from benchmarks.programs import Program

ADNB, ONE_THREAD, ENZYME, JAX, FUNCTION, NUMBA = "adnb", "one thread", "Enzyme", "JAX", "function", "Numba"


@dataclass(frozen=True)
class Contender:
    calls: Callable[[Program], dict[str, Call]]
    """One for each form. Nothing is compiled until it is called."""
    checks: str | None = None
    """The contender whose result this one's must match."""
    margin: float = 1.0
    """A form runs at the later sizes only if it was within this factor of the fastest."""


def _gradient(program: Program) -> dict[str, Call]:
    return {"": program.gradient_call()}


def _function(program: Program) -> dict[str, Call]:
    return {"": partial(program.function(), *program.arguments())}


def _peer(module: str, function: str, program: Program) -> dict[str, Call]:
    return getattr(import_module(f"benchmarks.peers.{module}"), function)(program)


OURS = {ADNB: Contender(_gradient), ONE_THREAD: Contender(_gradient, ADNB), FUNCTION: Contender(_function)}
PEERS = {
    ENZYME: Contender(partial(_peer, "enzyme_calls", "gradient_calls"), ADNB),
    # Its forms differ in their use of memory, so their order can change with the size.
    JAX: Contender(partial(_peer, "jax_calls", "gradient_calls"), ADNB, margin=2.0),
    NUMBA: Contender(partial(_peer, "numba_calls", "function_calls"), FUNCTION),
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


def added_by_first_call(program: Program) -> int:
    """For a new process, since adnb keeps its arrays for the next call. The small size loads the code and no more."""
    program.sized("small").gradient_call()()
    return peak_of(program.gradient_call()).added
