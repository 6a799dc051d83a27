"""The speed of one gradient against Enzyme's and JAX's, and its memory at ten times the size."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from statistics import geometric_mean

from benchmarks.harness import command
from benchmarks.harness.agreement import require_agreement
from benchmarks.harness.memory import peak_memory
from benchmarks.harness.processes import new_process, remote_result, remote_sampler
from benchmarks.harness.tables import duration, megabytes, print_table, times
from benchmarks.harness.timing import Call, race, sampler
from benchmarks.programs import Program, program_named

NAMES = ("gmm", "llsq", "kmeans", "lse")
ONE_THREAD = "adnb, one thread"
RATIOS = {
    "Enzyme ÷ adnb": lambda seconds: seconds["Enzyme"] / seconds["adnb"],
    "Enzyme ÷ one thread": lambda seconds: seconds["Enzyme"] / seconds[ONE_THREAD],
    "JAX ÷ adnb": lambda seconds: seconds["JAX"] / seconds["adnb"],
    "faster peer ÷ adnb": lambda seconds: min(seconds["Enzyme"], seconds["JAX"]) / seconds["adnb"],
}


def peer_calls(program: Program) -> dict[tuple[str, str], Call]:
    from benchmarks.peers import enzyme_calls, jax_calls

    peers = {"Enzyme": enzyme_calls, "JAX": jax_calls}
    return {(peer, form): call for peer in peers for form, call in peers[peer].gradient_calls(program).items()}


def measure(program: Program, one_thread: ProcessPoolExecutor, with_peers: bool, rounds: int) -> dict[str, float]:
    """The seconds of each contender, in its fastest form."""
    calls = {("adnb", ""): program.gradient_call(), **(peer_calls(program) if with_peers else {})}
    results = {key: call() for key, call in calls.items()}
    samplers = {key: sampler(call) for key, call in calls.items()}
    results[ONE_THREAD, ""] = remote_result(one_thread, program.gradient_call)
    samplers[ONE_THREAD, ""] = remote_sampler(one_thread, program.gradient_call)
    require_agreement(program.name, results)
    medians = race(samplers, rounds)
    return {name: min(medians[key] for key in medians if key[0] == name) for name, _ in medians}


def print_speeds(programs: list[Program], measured: list[dict[str, float]], with_peers: bool) -> None:
    contenders = ["adnb", ONE_THREAD, *(["Enzyme", "JAX"] if with_peers else [])]
    ratios = RATIOS if with_peers else {}

    def figures(seconds: dict[str, float]) -> list[str]:
        return [
            *(duration(seconds[name]) for name in contenders),
            *(times(ratio(seconds)) for ratio in ratios.values()),
        ]

    rows = [[each.name, each.describe(), *figures(seconds)] for each, seconds in zip(programs, measured, strict=True)]
    if with_peers:
        means = (times(geometric_mean(map(ratio, measured))) for ratio in ratios.values())
        rows.append(["geometric mean", "", *("" for _ in contenders), *means])
    print_table("One float64 gradient", ["program", "size", *contenders, *ratios], rows)


def memory_row(program: Program) -> list[str]:
    row = [program.name]
    for sized in (program, replace(program, size=10 * program.size)):
        gradient_bytes = sum(part.nbytes for part in sized.gradient_call()())
        row += [megabytes(peak_memory(sized.gradient_call).added), megabytes(gradient_bytes)]
    return row


def main() -> None:
    parser = command.parser(__doc__, NAMES)
    parser.add_argument("--no-peers", dest="peers", action="store_false", help="leave out Enzyme and JAX")
    parser.add_argument("--no-memory", dest="memory", action="store_false", help="leave out the table of memory")
    options = parser.parse_args()
    programs = [program_named(name) for name in options.only or NAMES]
    with command.fresh_cache(), new_process(ADNB_NUM_THREADS="1") as one_thread:
        measured = [measure(program, one_thread, options.peers, 3 if options.quick else 21) for program in programs]
        print_speeds(programs, measured, options.peers)
        if options.memory:
            headings = ["program", "at that size", "of which the result", "at 10× the size", "of which the result"]
            print_table("Peak memory that adnb's gradient adds", headings, map(memory_row, programs))


if __name__ == "__main__":
    main()
