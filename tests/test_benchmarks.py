"""The benchmarks, less Enzyme and Numba: GradBench's protocol, the race's bookkeeping, and the programs."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import special, stats

import adnb
from benchmarks.harness.agreement import Digest, difference, digest
from benchmarks.harness.workers import Failure, Worker
from benchmarks.peers.cpp import gradient_source
from benchmarks.programs import Program, modules, program_named
from benchmarks.programs.natural import programs_in
from benchmarks.programs.sets import programs_of
from benchmarks.racing import contenders, results
from benchmarks.racing.results import Row
from tests.sizes import size

ROOT = Path(__file__).parent.parent


def run(module: str, *options: object, text: str = "") -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", f"benchmarks.{module}", *map(str, options)]
    return subprocess.run(command, input=text, capture_output=True, text=True, cwd=ROOT, timeout=300)


def converse(*messages: dict[str, Any]) -> list[dict[str, Any]]:
    lines = [json.dumps({"id": k, **message}, default=np.ndarray.tolist) for k, message in enumerate(messages)]
    finished = run("gradbench", text="\n".join(lines))
    assert finished.returncode == 0, finished.stderr
    return [json.loads(line, parse_constant=pytest.fail) for line in finished.stdout.splitlines()]


def evaluation(module: str, function: str, **given: object) -> dict[str, Any]:
    return {"kind": "evaluate", "module": module, "function": function, "input": given}


def outputs(*messages: dict[str, Any]) -> list[Any]:
    answers = converse(*messages)
    assert [answer.get("error") for answer in answers] == [None] * len(messages)
    return [answer["output"] for answer in answers]


def test_the_tool_answers_each_kind_of_message() -> None:
    start, known, unknown, mistaken, gradient, analysis, square, double, overflow = converse(
        {"kind": "start"},
        {"kind": "define", "module": "lse"},
        {"kind": "define", "module": "nonsense"},
        evaluation("lse", "gradient", x=[]),
        evaluation("lse", "gradient", x=[1.0, 1.0], min_runs=3, min_seconds=0),
        {"kind": "analysis", "of": 4, "valid": True},
        {"kind": "evaluate", "module": "hello", "function": "square", "input": 3.0},
        {"kind": "evaluate", "module": "hello", "function": "double", "input": 9},
        {"kind": "evaluate", "module": "hello", "function": "square", "input": 1e200},
    )
    assert (start, known, analysis) == ({"id": 0, "tool": "adnb"}, {"id": 1, "success": True}, {"id": 5})
    assert not unknown["success"] and not mistaken["success"] and "IndexError" in mistaken["error"]
    assert gradient["output"] == pytest.approx([0.5, 0.5])
    assert [timing["name"] for timing in gradient["timings"]] == ["evaluate"] * 3
    assert (square["output"], double["output"]) == (9.0, 18.0)
    assert not overflow["success"] and "NaN or an infinity" in overflow["error"]


def test_the_tool_gives_known_answers() -> None:
    cofactors, step, state = outputs(
        evaluation("det", "gradient", A=[1, 2, 3, 4], ell=2),
        evaluation("kmeans", "dir", centroids=[[0.0], [10.0]], points=[[1.0], [2.0], [14.0]]),
        evaluation("ode", "primal", x=[1.0, 3.0], s=4),
    )
    assert cofactors == [4, -3, -2, 1]
    assert step == [[-1.5], [-4.0]]
    assert state == pytest.approx([2.0, 6.0])


def test_the_mixture_has_its_prior() -> None:
    random = np.random.default_rng(0)
    alpha, mu, q, lower, x = (random.normal(size=shape) for shape in (3, (3, 2), (3, 2), (3, 1), (5, 2)))
    [value] = outputs(evaluation("gmm", "objective", alpha=alpha, mu=mu, q=q, l=lower, x=x, m=1, gamma=1.5))
    factors = [np.diag(np.exp(q[c])) + np.diag(lower[c], -1) for c in range(3)]
    precisions = [factor.T @ factor for factor in factors]
    densities = [stats.multivariate_normal(mu[c], np.linalg.inv(precisions[c])).logpdf(x) for c in range(3)]
    likelihood = special.logsumexp(special.log_softmax(alpha)[:, None] + densities, axis=0).sum()
    prior = sum(stats.wishart(4, np.eye(2) / 1.5**2).logpdf(precision) for precision in precisions)
    assert value == pytest.approx(likelihood + prior)


def small(programs: Iterable[Program]) -> list[Any]:
    return [pytest.param(program.sized("small"), id=f"{program.group}-{program.name}") for program in programs]


@pytest.mark.parametrize("program", small(each for each in programs_of("all") if each.style != "arrays"))
def test_each_program_in_loops_can_be_spelled_in_cpp(program: Program) -> None:
    source = gradient_source(program, program.arguments())
    assert "__enzyme_autodiff" in source
    assert set(re.findall(r"\bARG_\w+", source)) <= set(re.findall(r"#define (ARG_\w+)", source))


@pytest.fixture(scope="module")
def worker() -> Iterator[Worker]:
    """JAX is set to float64 for the whole of its process."""
    yield (running := Worker())
    running.stop()


def result_of(contender: str, program: Program, worker: Worker) -> Digest:
    [form] = worker.ask(contenders.load, contender, program, None)
    return worker.ask(contenders.first_result, form)


# The race itself checks them all.
@pytest.mark.parametrize("program", small(programs_of("natural")[:: size(13, 1)]))
def test_a_natural_program_agrees_with_jax(program: Program, worker: Worker) -> None:
    assert difference(result_of("JAX", program, worker), digest(program.gradient_call()())) < 1e-6


def test_the_inputs_of_natural_programs_are_made_without_jax() -> None:
    script = (
        "import sys; from benchmarks.programs.sets import programs_of\n"
        "for program in programs_of('initial'): program.sized('small').arguments()\n"
        "sys.exit('jax' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


CUBES = "def cubes(x: Array[float], k: float) -> float:\n    return {} * np.sum(x**3)\n"
CUBES_MODULE = """
import numpy as np
from jax import numpy as jnp

ACTIVE, STYLE, UNIT = 1, "arrays", "300 values"
POWER = jnp.array(3)

def inputs(scale=1.0):
    return np.linspace(1, 2, round(300 * scale)), 2.0

def in_jax(x, k):
    return k * (x**POWER).sum()
"""


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    (tmp_path / "cubes.loma").write_text(CUBES.format("k"))
    (tmp_path / "cubes.py").write_text(CUBES_MODULE)
    return tmp_path


def test_a_folder_from_anywhere_races_with_its_forms_by_hand(folder: Path) -> None:
    def race(factor: str) -> subprocess.CompletedProcess[str]:
        (folder / "cubes_by_hand.loma").write_text(CUBES.format(factor))
        return run("gradients", "--quick", "--no-peers", "--folder", folder, "--output", folder / "race.json")

    assert race("(k + 0.0)").returncode == 0
    [row] = results.load([folder / "race.json"])
    assert (row.program, row.style, set(row.seconds)) == ("cubes", "arrays", {"adnb", "one thread", "by hand"})
    refused = race("(k + 1.0)")
    assert refused.returncode == 1 and "by hand differs from adnb" in refused.stdout


@pytest.mark.parametrize(
    ("old", "new", "message"), [('"arrays"', '"array"', "STYLE is 'array'"), ("def inputs", "def data", "inputs")]
)
def test_a_mistake_in_a_folder_is_named(folder: Path, old: str, new: str, message: str) -> None:
    (folder / "cubes.py").write_text(CUBES_MODULE.replace(old, new))
    with pytest.raises(ValueError, match=message):
        programs_in(folder)


def test_inputs_that_are_made_with_jax_are_float64(folder: Path, worker: Worker) -> None:
    (folder / "cubes.py").write_text(CUBES_MODULE.replace("np.linspace", "jnp.linspace"))
    [program] = programs_in(folder)
    assert difference(result_of("JAX", program, worker), digest(program.gradient_call()())) < 1e-12


def test_natural_and_scalar_programs_are_summed_up_apart(tmp_path: Path) -> None:
    rows = [
        Row("garch", "medium", "", "scalar", "first", seconds={"adnb": 1.0, "JAX": 5.0}),
        Row("garch", "medium", "", "loops", "new", seconds={"adnb": 1.0, "Enzyme": 0.5, "JAX": 3.0, "by hand": 0.25}),
        Row("dense", "medium", "", "arrays", "new", seconds={"adnb": 1.0, "JAX": 8.0}),
        Row("dense", "large", "", "arrays", "new", seconds={"adnb": 12.0}, added_bytes={"adnb": 3e7, "JAX": 1e7}),
    ]
    results.save(rows, tmp_path / "race.json")
    report = " ".join(run("gradients", "--show", tmp_path / "race.json").stdout.split())
    natural, scalar = report.split("### Summary of")[1:]
    assert "JAX, geometric mean | 0.50× | 8.00× | 2.00× |" in natural and "JAX, geometric mean | 5.00× |" in scalar
    assert all(figure in natural for figure in ("4.00× (garch)", "12.0× (dense)", "3.00× (dense)"))
    labels = {text.text for text in ElementTree.parse(tmp_path / "race.svg").findall(".//{*}text")}
    assert labels >= {"natural programs", "geometric mean 2.0×", "scalar programs", "geometric mean 5.0×"}


def test_a_digest_shows_two_entries_that_changed_places() -> None:
    right = np.random.default_rng(0).uniform(size=10_000)
    wrong = np.concatenate([right[1::-1], right[2:]])
    assert difference(digest(right), digest(right * (1 + 1e-12))) < 1e-9
    assert difference(digest(right), digest(wrong)) > 1e-3


def test_a_worker_that_dies_costs_one_request() -> None:
    worker = Worker()
    with pytest.raises(Failure, match="died"):
        worker.ask(os._exit, 1)
    assert worker.ask(abs, -2) == 2
    worker.stop()


def test_a_retimed_race_is_checked_against_the_earlier_peers(tmp_path: Path) -> None:
    program = program_named("garch")
    right = digest(program.gradient_call()())
    row = {"program": "garch", "size": "medium", "description": program.describe(), "seconds": {"JAX": 1.0}}
    earlier, later = tmp_path / "earlier.json", tmp_path / "later.json"

    def retime(claimed: list[list[float]]) -> subprocess.CompletedProcess[str]:
        earlier.write_text(json.dumps({"rows": [{**row, "forms": {"JAX": ""}, "digests": {"JAX": claimed}}]}))
        return run(
            "gradients", "--quick", "--only", "garch", "--size", "medium", "--against", earlier, "--output", later
        )

    assert "faster peer ÷ adnb" in retime(right).stdout
    assert ElementTree.parse(later.with_suffix(".svg")).findall(".//{*}circle")
    refused = retime((2 * np.array(right)).tolist())
    assert refused.returncode == 1 and "JAX differs from adnb" in refused.stdout


# The one that is left out takes dates, which adnb refuses.
MODULES = sorted(path for path in Path(modules.__file__).parent.glob("*/*.py") if path.stem != "dixon_coles")


@pytest.mark.parametrize("path", MODULES[:: size(28, 1)], ids=lambda path: path.stem)
def test_an_ordinary_module_runs_unchanged(path: Path) -> None:
    if "numba" in path.read_text():
        pytest.importorskip("numba")
    module = import_module(f"{modules.__name__}.{path.parent.name}.{path.stem}")
    first, *rest = module.inputs()
    value, gradient = adnb.value_and_grad(module.objective)(first, *rest)
    assert value == pytest.approx(module.objective(*module.inputs()), rel=1e-9)
    point, rebuilt = adnb.flatten(first)
    direction = np.random.default_rng(0).normal(size=point.shape) * (np.abs(point) + 1e-3 * np.abs(point).mean())
    above, below = (module.objective(rebuilt(point + step * direction), *rest) for step in (1e-6, -1e-6))
    assert adnb.flatten(gradient)[0] @ direction == pytest.approx((above - below) / 2e-6, rel=1e-4)
