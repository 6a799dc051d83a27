"""Answers GradBench's messages, one JSON object a line, from standard input to standard output."""

import json
import sys
import time

from benchmarks.gradbench.evals import EVALS, Fields


def evaluate(module: str, function: str, given: Fields) -> Fields:
    call, present = EVALS[module][function](given)
    # This call compiles, so it is not timed.
    result = call()
    runs, nanoseconds = max(1, given.get("min_runs", 1)), 1e9 * given.get("min_seconds", 0)
    timings: list[Fields] = []
    while len(timings) < runs or nanoseconds > 0:
        start = time.perf_counter_ns()
        result = call()
        elapsed = time.perf_counter_ns() - start
        timings.append({"name": "evaluate", "nanoseconds": elapsed})
        nanoseconds -= elapsed
    return {"success": True, "output": present(result), "timings": timings}


def answer(message: Fields) -> Fields:
    match message:
        case {"kind": "start"}:
            return {"tool": "adnb"}
        case {"kind": "define", "module": module}:
            return {"success": True} if module in EVALS else {"success": False, "error": f"no eval named {module}"}
        case {"kind": "evaluate"}:
            try:
                return evaluate(message["module"], message["function"], message["input"])
            except Exception as error:
                return {"success": False, "error": f"{type(error).__name__}: {error}"}
    return {}


def main() -> None:
    for line in sys.stdin:
        message = json.loads(line)
        if message["kind"] == "end":
            return
        print(json.dumps({"id": message["id"], **answer(message)}, default=lambda array: array.tolist()), flush=True)


if __name__ == "__main__":
    main()
