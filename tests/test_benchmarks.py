"""The parts of the benchmarks that need no peer: GradBench's protocol, the race's bookkeeping, and the programs."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import special, stats

from benchmarks.harness.agreement import difference, digest
from benchmarks.harness.workers import Failure, Worker
from benchmarks.peers.cpp import gradient_source
from benchmarks.programs import program_named
from benchmarks.programs.sets import SETS

ROOT = Path(__file__).parent.parent


def run(module: str, *options: object, text: str = "") -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", f"benchmarks.{module}", *map(str, options)]
    return subprocess.run(command, input=text, capture_output=True, text=True, cwd=ROOT, timeout=300)


def converse(*messages: dict[str, Any]) -> list[dict[str, Any]]:
    lines = [json.dumps({"id": k, **message}, default=np.ndarray.tolist) for k, message in enumerate(messages)]
    finished = run("gradbench", text="\n".join(lines))
    assert finished.returncode == 0, finished.stderr
    return [json.loads(line) for line in finished.stdout.splitlines()]


def evaluation(module: str, function: str, **given: object) -> dict[str, Any]:
    return {"kind": "evaluate", "module": module, "function": function, "input": given}


def outputs(*messages: dict[str, Any]) -> list[Any]:
    answers = converse(*messages)
    assert [answer.get("error") for answer in answers] == [None] * len(messages)
    return [answer["output"] for answer in answers]


def test_the_tool_answers_each_kind_of_message() -> None:
    start, known, unknown, mistaken, gradient, analysis = converse(
        {"kind": "start"},
        {"kind": "define", "module": "lse"},
        {"kind": "define", "module": "nonsense"},
        evaluation("lse", "gradient", x=[]),
        evaluation("lse", "gradient", x=[1.0, 1.0], min_runs=3, min_seconds=0),
        {"kind": "analysis", "of": 4, "valid": True},
    )
    assert (start, known, analysis) == ({"id": 0, "tool": "adnb"}, {"id": 1, "success": True}, {"id": 5})
    assert not unknown["success"] and not mistaken["success"] and "IndexError" in mistaken["error"]
    assert gradient["output"] == pytest.approx([0.5, 0.5])
    assert [timing["name"] for timing in gradient["timings"]] == ["evaluate"] * 3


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


@pytest.mark.parametrize("name", SETS["all"])
def test_each_program_can_be_spelled_in_cpp(name: str) -> None:
    program = program_named(name).sized("small")
    assert "__enzyme_autodiff" in gradient_source(program, program.arguments())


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
