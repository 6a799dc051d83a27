"""A process that does one contender's work, so that its crash or its hang costs only that request."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

_PATIENCE_SECONDS = 120


class Failure(Exception):
    """Says in one line what went wrong in a worker."""


class Worker:
    """Starts at the first request, and again at the first after a crash."""

    def __init__(self, **environment: str) -> None:
        self._environment = environment
        self._process: BaseProcess | None = None

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def ask(self, function: Callable[..., Any], *arguments: object) -> Any:
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, other_end = context.Pipe()
            self._process = context.Process(target=_serve, args=(other_end, self._environment), daemon=True)
            self._process.start()
            other_end.close()
        try:
            self._pipe.send((function, arguments))
            if not self._pipe.poll(_PATIENCE_SECONDS):
                raise TimeoutError
            answer = self._pipe.recv()
        except (EOFError, OSError) as error:
            self.stop()
            hung = isinstance(error, TimeoutError)
            raise Failure(f"no answer in {_PATIENCE_SECONDS} s" if hung else "its process died") from None
        if isinstance(answer, Failure):
            raise answer
        return answer

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._process = None


def _serve(pipe: Connection, environment: dict[str, str]) -> None:
    os.environ.update(environment)
    # Whatever a peer's compiler prints must stay out of the tables.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    while True:
        function, arguments = pipe.recv()
        try:
            answer = function(*arguments)
        except Exception as error:
            answer = Failure(" ".join(f"{type(error).__name__}: {error}".split())[:200])
        pipe.send(answer)
