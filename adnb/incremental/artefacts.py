"""Gets the machine code of some artefacts and of all that they link to: from the cache, or else by compiling."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, NoReturn

from adnb.cache.store import Store
from adnb.incremental import ledger
from adnb.incremental.graph import Graph
from adnb.incremental.keys import COMPILER, Parts, artefact_parts, key_of, toolchain_parts
from adnb.incremental.manifests import Header, decode, encode
from adnb.incremental.passes import Passes, collector_paused
from adnb.incremental.progress import Progress
from adnb.incremental.report import Effort, History, Record
from adnb.language.errors import ToolchainError
from adnb.language.recipes import Request, artefact_name
from adnb.toolchain.c_compiler import Toolchain
from adnb.toolchain.machine import Machine, current_machine

if TYPE_CHECKING:
    from adnb.cache.claims import Claims
    from adnb.toolchain.jobs import Jobs

ARTEFACT_LABEL = "code of "
# After this long we compile regardless, since the claim's holder may be suspended, or on a machine that is down.
CLAIM_TIMEOUT_SECONDS = 60.0
_RETRY_SECONDS = 0.01


class Artefact(NamedTuple):
    header: Header
    code: bytes
    machine: Machine
    record: Record


class Build:
    """One run of the build. It adds to `artefacts`, and follows the links of those that are already there."""

    def __init__(
        self,
        graph: Graph,
        passes: Passes,
        store: Store,
        history: History,
        artefacts: dict[Request, Artefact],
        label: Callable[[Request], str],
    ) -> None:
        self._graph, self._passes, self._store, self._history = graph, passes, store, history
        self._artefacts, self._label = artefacts, label
        self._pending: deque[Request] = deque()
        self._seen: dict[Request, None] = {}
        self._cleanup = ExitStack()
        self._miss: tuple[Claims, Jobs] | None = None
        self._activity = "starting"

    def run(self, requests: Iterable[Request]) -> list[Request]:
        """Returns all that `requests` need, themselves included."""
        self._want(requests)
        waiting_since: dict[Request, float] = {}
        elsewhere: list[Request] = []
        with self._cleanup:
            while True:
                while self._pending:
                    request = self._pending.popleft()
                    waited = time.monotonic() - waiting_since.setdefault(request, time.monotonic())
                    if not self._obtain(request, respect_claim=waited < CLAIM_TIMEOUT_SECONDS):
                        elsewhere.append(request)
                if self._miss is None or not (elsewhere or self._miss[1].running):
                    return list(self._seen)
                # Waiting for others never holds up our own jobs, so processes cannot deadlock on their claims.
                self._miss[1].wait(_RETRY_SECONDS if elsewhere else None)
                self._pending += elsewhere
                elsewhere.clear()

    @property
    def may_compile(self) -> bool:
        return not ledger.requires_cached() and self._toolchain.version is not None

    def find(self, request: Request) -> bool:
        """Whether the cache has an artefact and all that it needs. This compiles nothing, and refuses nothing."""
        self._want([request])
        while self._pending:
            each = self._pending.popleft()
            if known := self._artefacts.get(each):
                self._want(known.header.links)
            elif not self._read(each, artefact_parts(self._graph, each, self._machine, self._toolchain)):
                return False
        return True

    @cached_property
    def _machine(self) -> Machine:
        return current_machine()

    @cached_property
    def _toolchain(self) -> Toolchain:
        return Toolchain(self._machine, self._store)

    def _want(self, requests: Iterable[Request]) -> None:
        for request in requests:
            if request not in self._seen:
                self._seen[request] = None
                self._pending.append(request)

    def _obtain(self, request: Request, respect_claim: bool) -> bool:
        """Finds an artefact or starts to compile it. Returns False if another process is compiling it."""
        if known := self._artefacts.get(request):
            self._want(known.header.links)
            return True
        parts = artefact_parts(self._graph, request, self._machine, self._toolchain)
        if self._read(request, parts):
            return True
        if ledger.requires_cached():
            self._refuse(request, parts)
        claims, jobs = self._miss = self._miss or self._prepare_to_compile()
        claim = key_of(parts)
        if not claims.take(claim) and respect_claim:
            self._activity = f"waiting for another process to build {artefact_name(request.recipe)}"
            return False
        # The last holder of the claim may have published just before we took it.
        if self._read(request, parts):
            claims.release(claim)
        else:
            with collector_paused():  # It can run once the C compilers have their work.
                self._compile(request, parts, claims, jobs)
        return True

    def _read(self, request: Request, parts: Parts) -> bool:
        start = time.perf_counter()
        version = self._toolchain.version
        for key in self._places(parts):
            if entry := self._store.read(key):
                line, _, code = entry.data.partition(b"\n")
                header: Header = decode(line)
                if version in (None, header.compiler):
                    parts = parts | {COMPILER: header.compiler}
                    self._history.note_hit(request, parts)
                    self._add(request, parts, header, code, start, reason=None)
                    return True
        return False

    def _places(self, parts: Parts) -> tuple[str, str]:
        """The two keys that the artefact may be under.

        The first omits the C compiler's version, so that a machine without a compiler can find it. The second is used
        when another compiler's code is already under the first.
        """
        return key_of(parts), key_of(parts | {COMPILER: self._toolchain.version or ""})

    def _refuse(self, request: Request, parts: Parts) -> NoReturn:
        if version := self._toolchain.version:
            parts = parts | {COMPILER: version}
        reason = self._history.reason(self._store, request, parts)
        message = f"`{self._label(request)}` is not in the cache ({reason}), and --require-cached forbids compiling it"
        ledger.note(ledger.Event("refused", key_of(parts), message))
        raise ToolchainError(message)

    def _prepare_to_compile(self) -> tuple[Claims, Jobs]:
        from adnb.cache.claims import Claims
        from adnb.toolchain.jobs import Jobs

        def describe() -> str:
            done = sum(request in self._artefacts for request in list(self._seen))
            return f"{self._activity}, {done} of {len(self._seen)} done"

        self._cleanup.enter_context(closing(Progress(describe)))
        claims = self._cleanup.enter_context(closing(Claims(self._store)))
        return claims, self._cleanup.enter_context(closing(Jobs(self._toolchain)))

    def _compile(self, request: Request, parts: Parts, claims: Claims, jobs: Jobs) -> None:
        from adnb.incremental.assembly import Assembly

        start = time.perf_counter()
        name = artefact_name(request.recipe)
        self._activity = f"building {name}"

        def publish(code: bytes, effort: Effort) -> None:
            header = Header(self._toolchain.version or "", translation.links, translation.attributes)
            shared, own = self._places(parts)
            place = own if self._store.read(shared, touch=False) else shared
            stored = self._store.write(place, ARTEFACT_LABEL + name, encode(header) + b"\n" + code)
            note = "" if stored else f"; not stored in the cache: {self._store.trouble}"
            claims.release(shared)
            all_parts = parts | {COMPILER: header.compiler}
            reason = self._history.note_build(self._store, request, all_parts)
            self._add(request, all_parts, header, code, start, reason + note, effort)

        tools = toolchain_parts(self._machine, self._toolchain) | {COMPILER: self._toolchain.version or ""}
        assembly = Assembly(name, self._store, jobs, key_of(tools))
        outline = artefact_parts(self._graph, request, self._machine, self._toolchain, numbers=False)
        template_key = key_of(outline | {"template": ""})
        entry = self._store.read(template_key)
        refilled = entry and self._passes.refilled(request, decode(entry.data))
        if refilled and assembly.take_cached(refilled.template.pieces):
            assembly.finish(translation := refilled, publish)
        else:
            assembly.finish(translation := self._passes.translate(request, assembly.take), publish)
            self._store.write(template_key, f"template of {name}", encode(replace(translation, ties="")))
        self._want(translation.links)
        jobs.wait(0)

    def _add(
        self,
        request: Request,
        parts: Parts,
        header: Header,
        code: bytes,
        start: float,
        reason: str | None,
        effort: Effort | None = None,
    ) -> None:
        """`reason` is why it was compiled, if it was."""
        status: Literal["cached", "compiled"] = "cached" if reason is None else "compiled"
        record = Record(
            artefact_name(request.recipe),
            key_of(parts),
            status,
            reason or "found in the cache",
            time.perf_counter() - start,
            self._label(request),
            effort,
            request,
        )
        self._artefacts[request] = Artefact(header, code, self._machine, record)
        ledger.note(ledger.Event(status, record.key))
        self._want(header.links)
