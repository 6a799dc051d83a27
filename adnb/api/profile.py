"""`adnb.profile`: shares out the time and the tape of a call among the lines of its source."""

from __future__ import annotations

import ast
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from adnb.api.profile_table import SWEEPS, Line, Profile
from adnb.api.tool_calls import ToolCall, tool_lock
from adnb.language.diagnostics import clean
from adnb.language.pickling import public
from adnb.language.source import Site
from adnb.library import is_library
from adnb.runtime.profiler import Probe, Samples, sampled, take_probes

SECONDS = 0.5
"""A shorter call is repeated for this long."""
_ALL_ON_LANES = 0.9
_ROUTINES = {"algebra": "linear algebra", "python": "Python"}


@public
def profile(f: Callable[..., Any], /, *args: Any, **keywords: Any) -> Profile:
    """The source of `f`, a function or any derivative, with each loop's time, tape, lanes and threads in this call.

    `f` is called for half a second, or once if it takes longer. It prints nothing, and leaves the arguments unchanged.
    """
    seconds: list[float] = []

    def repeat() -> None:
        deadline = time.perf_counter() + SECONDS
        while not seconds or time.perf_counter() < deadline:
            once, start = call.prepared(), time.perf_counter()
            once()
            seconds.append(time.perf_counter() - start)

    with tool_lock:
        call = ToolCall("profile", f, args, keywords)
        try:
            call()  # This compiles, and fills the runtime's caches of memory.
            probes, samples = sampled(repeat)
        finally:
            take_probes()
    return Profile(
        call.name, statistics.median(seconds), len(seconds), samples.total(), _Sheet(call).filled(probes, samples)
    )


class _Sheet:
    """The lines of every function that has taken part."""

    def __init__(self, call: ToolCall) -> None:
        self._call = call
        self._lines: dict[tuple[str, int], Line] = {}
        self._places: dict[Site, Line] = {}
        self._statements: dict[Site, range] = {}

    def filled(self, probes: list[Probe], samples: Samples) -> list[Line]:
        root = self._line(self._call.root)
        homes = {probe: frames[-1] for probe in probes if (frames := self._frames(probe.site))}
        for nest, count in samples.items():
            path, share = [root, *self._path(nest)], count / samples.total()
            for probe in nest:
                homes.setdefault(probe, path[-1])  # The library's code counts at the user's call of it.
            sweep = "reverse" if any(x.sweep == "reverse" for x in nest) else nest[-1].sweep if nest else "forward"
            path[-1].shares[sweep] = path[-1].shares.get(sweep, 0) + share
            path[-1].explained += share * bool(nest and nest[-1].why)
            for line in set(path):
                line.total += share
        by_line: dict[Line, list[Probe]] = defaultdict(list)
        for probe in probes:
            by_line[homes.get(probe, root)].append(probe)
        for line, own in by_line.items():
            line.tape = sum(probe.tape for probe in own)
            line.ran = {sweep: how for sweep in SWEEPS if (how := _how([x for x in own if x.sweep == sweep]))}
            line.remarks = list(dict.fromkeys(self._remarks(own)))
        for probe in (probe for probe in probes if probe.iterations):
            for frames in filter(None, map(self._frames, probe.holds)):
                if not self._encloses(probe, frames):
                    frames[-1].fused_into = frames[-1].fused_into or homes[probe].number
        return list(self._lines.values())

    def _remarks(self, probes: list[Probe]) -> Iterator[str]:
        """Why a line's loops were not on lanes. There is advice only for a loop that the user wrote."""
        for sweep in SWEEPS:
            own = [probe for probe in probes if probe.sweep == sweep]
            counts = _lane_counts(own)
            for probe in own if counts[1] > (1 - _ALL_ON_LANES) * counts.total() else ():
                if probe.why and probe.iterations and probe.site and not is_library(probe.site.definition):
                    has_advice = probe.advice and isinstance(self._call.node(probe.site), ast.For | ast.While)
                    advice = f"; to change that: {probe.advice}" if has_advice else ""
                    yield f"{'in reverse, ' * (sweep == 'reverse')}{probe.why}{advice}"

    def _frames(self, site: Site | None) -> list[Line]:
        return [self._line(frame) for frame in (site.frames if site else ()) if not is_library(frame.definition)]

    def _line(self, site: Site) -> Line:
        if site not in self._places:
            file, number, function = self._call.locate(site)
            if (file, number) not in self._lines:
                texts = clean(self._call.definition(site).source.text).split("\n")
                for k in self._span(site, ast.FunctionDef, outermost=True):
                    self._lines.setdefault((file, k), Line(file, function, k, texts[k - 1]))
            self._places[site] = self._lines[file, number]
        return self._places[site]

    def _span(self, site: Site, kind: type[ast.stmt], outermost: bool = False) -> range:
        """The lines of a statement of this kind around a site, or else those of its whole definition."""
        definition, number = self._call.definition(site), self._call.locate(site)[1]
        nodes = [node for node in definition.nodes if isinstance(node, kind)] + [definition.node]
        spans = [range(node.lineno, (node.end_lineno or node.lineno) + 1) for node in nodes]
        around = [span for span in spans if number in span] or [range(number, number + 1)]
        return around[0] if outermost else min(around, key=len)

    def _path(self, nest: tuple[Probe, ...]) -> list[Line]:
        """The lines that a sample counts for, outermost first. A loop that only fusion has put around it is not one."""
        path: list[Line] = []
        for probe in reversed(nest):
            if not path or probe.step == "call" or self._encloses(probe, path):
                path = self._frames(probe.site) + path
        return path

    def _encloses(self, loop: Probe, lines: list[Line]) -> bool:
        """Whether any of the lines is part of the loop's statement."""
        if not loop.site or is_library(loop.site.definition):
            return True
        if loop.site not in self._statements:
            self._statements[loop.site] = self._span(loop.site, ast.stmt)
        file, span = self._line(loop.site).file, self._statements[loop.site]
        return not loop.site.node or any(line.file == file and line.number in span for line in lines)


def _lane_counts(probes: list[Probe]) -> Counter[int]:
    """How many iterations ran on each number of lanes."""
    counts = Counter[int]()
    for probe in probes:
        if probe.step == "loop" and probe.iterations:
            counts[probe.lanes] += probe.iterations * probe.lanes
    return counts


def _how(probes: list[Probe]) -> str:
    counts, words = _lane_counts(probes), []
    if wide := [lanes for lanes, _ in counts.most_common() if lanes > 1]:
        share = 1 - counts[1] / counts.total()
        words.append(f"{wide[0]} lanes" + f" for {share:.0%}" * (share < _ALL_ON_LANES))
    if (threads := max((probe.threads for probe in probes if probe.step == "loop"), default=0)) > 1:
        words.append(f"{threads} threads")
    routines = [name for step, name in _ROUTINES.items() if any(probe.step == step for probe in probes)]
    return ", ".join(routines + (words or ["serial"] * bool(counts and not routines)))
