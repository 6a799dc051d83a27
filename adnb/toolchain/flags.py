"""The C compiler's flags: our own, and those of a user's that would change what a program computes."""

from __future__ import annotations

import os
import re
import shlex

from adnb.language.errors import ToolchainError

# The passes have done what -O2 would add: it gave the same speed, and took 30 to 60% longer.
# gcc needs the second flag to clear the upper halves of registers before it calls SSE code, which is slow without.
# Without the third, a float that lives across any call, even one that is never made, stays in memory throughout.
# Contraction would let a recomputed value differ from the first, and loma's ints wrap.
OWN_FLAGS = (
    *(
        "-O1",
        "-fexpensive-optimizations",
        "-fcaller-saves",
        "-fPIC",
        "-fvisibility=hidden",
        "-ffp-contract=off",
        "-fno-math-errno",
        "-fno-trapping-math",
    ),
    *("-fwrapv", "-fno-strict-aliasing", "-w", "-Wno-psabi", "-fno-asynchronous-unwind-tables"),
    *("-ffunction-sections", "-fdata-sections"),
)

# Each reason has a pattern for its flags. prelude.h catches most of the same when a script or a file supplies them.
_REFUSED = {
    "would change the floating-point mode of the whole process": (
        "-Ofast|-ffast-math|-funsafe-math-optimizations|-ffp-model=(fast|aggressive)|-mdaz-ftz|-mpc(32|64)"
    ),
    "would break the tests for NaN and infinity": "-ffinite-math-only|-fno-honor-(nans|infinities)",
    "would change how floats are rounded": (
        "-f(associative|reciprocal)-math|-fno-signed-zeros|-fapprox-func|-fsingle-precision-constant"
        "|-ffp-contract=(?!off).*|-ffp-model=precise|-ffp-eval-method=(?!source).*|-fdenormal-fp-math=(?!ieee).*"
        "|-mfpmath=(.*387.*|both)|-fveclib=(?!none).*"
    ),
    "would stop ints from wrapping": "-fno-wrapv|-ftrapv|-fstrict-overflow",
    "would let the compiler reorder accesses to the same memory": "-fstrict-aliasing",
}


def words_of(variable: str) -> list[str]:
    """Those of an environment variable that holds a command or flags."""
    try:
        words = shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise ToolchainError(f"the environment variable {variable} cannot be split into words: {error}") from None
    for word in (each for each in words if each.startswith("-")):
        for reason, pattern in _REFUSED.items():
            if re.fullmatch(pattern, word):
                raise ToolchainError(f"remove `{word}` from the environment variable {variable}: it {reason}")
    return words
