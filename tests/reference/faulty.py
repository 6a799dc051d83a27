"""A stand-in for adnb with planted bugs, to show that the comparison finds each kind."""

import os
import time

from . import interpreter
from .interpreter import value_and_grad

__all__ = ["compile", "value_and_grad"]


def compile(source):
    if "# crashes" in source:
        os._exit(3)
    if "# hangs" in source:
        time.sleep(60)
    return interpreter.compile(source.replace("tanh(", "sin(").replace("erf(", "stop_gradient("))
