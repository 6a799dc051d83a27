"""Samples the calls of a build for `profile`, and collects what its probes have counted: see native/profiler.c."""

from __future__ import annotations

import json
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from adnb.language.source import Site
from adnb.runtime._native import ffi, lib
from adnb.runtime.tracebacks import site_of

_MOST_SAMPLES, _SAMPLE_WORDS = 4096, 65


@dataclass(eq=False)
class Probe:
    """The first fields are described in compiler/backend/tools/profiling.py."""

    site: Site | None
    step: str
    sweep: str
    lanes: int
    holds: list[Site]
    why: str
    advice: str
    iterations: int
    """On lanes, one stands for a whole group."""
    tape: int
    """The most bytes that one run of it has stored."""
    threads: int
    """How many have run its iterations."""


Samples = Counter[tuple[Probe, ...]]
"""How often the calling thread was found in each nest of probes, outermost first."""


def sampled(calls: Callable[[], object]) -> tuple[list[Probe], Samples]:
    """Runs `calls`. The probes are those that ran, in the order in which they first did."""
    take_probes()
    words, is_done, counts = np.zeros((_MOST_SAMPLES, _SAMPLE_WORDS), np.intp), ffi.new("int *"), [0]

    def sample() -> None:
        counts[0] = lib.adnb_take_samples(ffi.from_buffer("const char *[]", words), *words.shape, is_done)

    sampler = threading.Thread(target=sample, name="adnb profile", daemon=True)
    try:
        sampler.start()
        calls()
    finally:
        is_done[0] = 1
    sampler.join()
    probes, nests = take_probes(), (row[1 : 1 + row[0]] for row in words[: counts[0]].tolist())
    return list(probes.values()), Counter(tuple(probes[at] for at in nest if at in probes) for nest in nests)


def take_probes() -> dict[int, Probe]:
    """By the addresses of their sites. This resets them, and must be done before their machine code is unloaded."""
    iterations, tape, threads = ffi.new("int64_t *"), ffi.new("int64_t *"), ffi.new("int *")
    probes = {}
    while site := lib.adnb_take_probe(iterations, tape, threads):
        fields = json.loads(ffi.string(site))
        holds = list(filter(None, map(site_of, fields.get("holds", ()))))
        described = site_of(fields), fields["step"], fields["sweep"], fields["lanes"], holds
        remark = fields.get("why", ""), fields.get("advice", "")
        probes[int(ffi.cast("intptr_t", site))] = Probe(*described, *remark, iterations[0], tape[0], threads[0])
    return dict(reversed(probes.items()))
