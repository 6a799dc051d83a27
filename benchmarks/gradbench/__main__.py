"""Answers GradBench's messages, one JSON object a line, from standard input to standard output."""

import json
import sys
import time

from benchmarks.gradbench.evals import EVALS, Fields


def evaluate(module: str, function: str, given: Fields | float) -> Fields:
    call, present = EVALS[module][function](given)
    # This call compiles, so it is not timed.
    result = call()
    least = given if isinstance(given, dict) else {}
    runs, nanoseconds = max(1, least.get("min_runs", 1)), 1e9 * least.get("min_seconds", 0)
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


def as_json(id: int, fields: Fields) -> str:
    try:
        return json.dumps({"id": id, **fields}, allow_nan=False, default=lambda array: array.tolist())
    except ValueError:
        # A null in its place would not do: an eval does not check an output that is null.
        return as_json(id, {"success": False, "error": "the output holds a NaN or an infinity, which JSON cannot"})


def main() -> None:
    for line in sys.stdin:
        message = json.loads(line)
        if message["kind"] == "end":
            return
        print(as_json(message["id"], answer(message)), flush=True)


if __name__ == "__main__":
    main()
