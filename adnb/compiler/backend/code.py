"""The C being written, and how types, values and users' text are spelt in it."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from adnb.compiler.backend.pieces import Draft, Pieces
from adnb.compiler.ir.folding import before_widening, made_by
from adnb.compiler.ir.operations import Op
from adnb.compiler.ir.values import Const, Ordinary, Tape, Value, ValueType
from adnb.language.layout import Buffer
from adnb.language.source import Site
from adnb.language.target import Target
from adnb.language.types import BOOL, F32, Scalar

_ESCAPES = {
    byte: '\\"' if chr(byte) == '"' else f"\\{byte:03o}"
    for byte in range(256)
    if not re.match(r"[\w {}\[\]:,.+=<>()`-]", chr(byte), re.ASCII)
}


class Code:
    """A vector value is split into *parts*, each a machine vector and a C variable, whose work the CPU overlaps."""

    def __init__(self, target: Target, strides: dict[Value, int], fusable: set[Op], pieces: Pieces) -> None:
        self.target = target
        self.pieces = pieces
        self.strides = strides
        """The stride of a buffer's last axis, where it is known at compile time."""
        self.fusable = fusable
        """The products that need not be rounded before they are added."""
        self.lane_sums: set[Value] = set()
        """The buffers of vectors whose lanes are only ever added together."""
        self.skips: dict[str, int] = {}
        """The place of each note in `adnb_skipped`."""
        self.bound: dict[tuple[str, int], int] = {}
        """The place of each address in `adnb_bound`."""
        self.headers = dict.fromkeys(["prelude.h"])
        self.declarations: dict[str, None] = {}
        self.libraries = dict.fromkeys(["m"])
        self.externs: dict[tuple[str, str, str], str] = {}
        """For the library, the symbol and the C type of each `@extern` function, its name in C."""
        self.width = 1
        """The lanes in a part."""
        self._types: dict[tuple[ValueType, int], str] = {}
        self._draft = Draft("", "")
        self._indent = ""
        self._names: dict[Value, str] = {}
        self._count = 0

    def line(self, text: str) -> None:
        self._draft.lines.append(self._indent + text)

    @contextmanager
    def braces(self, head: str = "") -> Iterator[None]:
        self.line(f"{head} {{".lstrip())
        outer = self._indent
        self._indent += "    " * self.pieces.is_for_reading
        yield
        self._indent = outer
        self.line("}")

    @contextmanager
    def function(self, hint: str, parameters: str, is_cold: bool = False, frame: str = "") -> Iterator[Draft]:
        """Writes a piece, in which every value is named afresh. One that is being written is put aside meanwhile."""
        outer = self._draft, self._indent, self._names, self._count
        draft = Draft(_identifier(hint), f"adnb_thread *t, {parameters}", is_cold or self._draft.is_cold, frame)
        self._draft, self._indent, self._names, self._count = draft, "    " * self.pieces.is_for_reading, {}, 0
        yield draft
        self._draft, self._indent, self._names, self._count = outer
        preamble = (f"#define VECTOR_BYTES {self.target.vector_bytes}", *map(header, self.headers), *self.declarations)
        draft.symbol = self.pieces.add(draft, preamble, tuple(self.libraries))

    def skip_optimisation(self) -> None:
        """For the piece that is being written, and all that it outlines."""
        self._draft.is_cold = True

    def declare(self, text: str) -> None:
        """For what means the same in any piece."""
        self.declarations[text] = None

    def constant(self, type: str, initialiser: str) -> str:
        """An expression for a C constant, which keeps it out of the piece's text."""
        return self.pieces.constant(self._draft, type, initialiser)

    def site(self, site: Site | None, values: Sequence[Value] = (), /, **fields: object) -> str:
        return self.pieces.site(self._draft, site_string(site, values, **fields))

    def pass_sites(self, frame: str, callee: Draft) -> None:
        """Puts a piece's table of sites in the frame that it is about to be called with."""
        if callee.sites:
            table = self.pieces.site(self._draft, f"(const void *const[]){{{', '.join(callee.sites)}}}")
            self.line(f"IN({frame}, 0, const void *) = {table};")

    def placed(self, site: Site | None, call: str) -> str:
        """A call of a service that may be interrupted, after a note of where it stands. A listing has no such notes."""
        return call if self.pieces.is_for_reading else f"(t->place = {self.site(site)}, {call})"

    def table_entry(self, type: str, table: str, place: int) -> str:
        """An entry of one of the artefact's tables, which are filled after it is loaded."""
        return f"(*{self.constant(f'{type} *', f'&{table}[{place}]')})"

    def bound_address(self, what: tuple[str, int]) -> str:
        """An address that the loader supplies."""
        return self.table_entry("void *", "adnb_bound", self.bound.setdefault(what, len(self.bound)))

    def unique(self, hint: str) -> str:
        """A new identifier. It ends in a number, so it cannot clash with a keyword, macro or library function."""
        self._count += 1
        return f"{_identifier(hint)}_{self._count}" if self.pieces.is_for_reading else f"v{self._count}"

    def type(self, type: ValueType, lanes: int = 1) -> str:
        key = type, self.width if lanes > 1 else 0
        return self._types.get(key) or self._types.setdefault(key, self._new_type(type, lanes))

    def _new_type(self, type: ValueType, lanes: int) -> str:
        if isinstance(type, Tape):
            return "adnb_tape *"
        if isinstance(type, Buffer):
            if type.rank:
                self.declare(f"typedef BUFFER({type.rank}) buffer{type.rank};")
            return f"buffer{type.rank}"
        if lanes == 1:
            return f"{type.kind[0]}{type.bits}"
        element = self.type(self.mask if type == BOOL else type)
        return self.vector(element, self.width)

    def vector(self, element: str, lanes: int) -> str:
        self.declare(f"typedef VECTOR({element}, {lanes}) {element}x{lanes};")
        return f"{element}x{lanes}"

    @property
    def mask(self) -> Scalar:
        """The int type of one lane of a mask, which is a vector of bools that fills a register."""
        return Scalar("int", 8 * self.target.vector_bytes // self.width)

    def is_native(self, type: Scalar) -> bool:
        """Whether a part of this type fills a machine vector exactly."""
        return type.bits == self.mask.bits

    def parts(self, value: Value) -> range:
        """The numbers of a value's parts. A scalar or a buffer has one."""
        return range(value.lanes // self.width if value.lanes > 1 and isinstance(value.type, Scalar) else 1)

    def name(self, value: Value, part: int = 0) -> str:
        name = self._names.get(value) or self._names.setdefault(value, self._new_name(value))
        return f"{name}p{part}" if value.lanes > self.width and isinstance(value.type, Scalar) else name

    def _new_name(self, value: Value) -> str:
        if not isinstance(value, Const):
            return self.unique(value.name)
        if isinstance(value, Ordinary):
            return self.constant(
                self.type(value.type), f"${self.pieces.holes.setdefault(value, len(self.pieces.holes))}"
            )
        if not isinstance(value.type, Scalar):
            return f"({self.type(value.type)}){{0}}"
        # The C compiler has shortcuts for the floats that are left in the text.
        is_moved = isinstance(value.value, float) and math.isfinite(value.value) and abs(value.value) not in (0, 1)
        return self.constant(self.type(value.type), literal(value)) if is_moved else literal(value)

    def part(self, value: Value, part: int, like: Value | None = None) -> str:
        """The C for one part of a value. A scalar is broadcast to a vector, unless `like` is given and is no vector."""
        if like is not None and (like.lanes == 1 or not isinstance(like.type, Scalar)):
            return self.name(value)
        if ramp := made_by(value, "ramp"):
            counts = ", ".join(str(part * self.width + lane) for lane in range(self.width))
            return f"({self.name(ramp[0])} + {self.name(ramp[1])} * ({self.type(value.type, 2)}){{{counts}}})"
        if value.lanes > 1:
            return self.name(value, part)
        zeros = f"({self.type(value.type, 2)}){{0}}"
        # Subtracting zero is exact for every float, so the C compiler leaves only the broadcast.
        return f"({zeros} - (i32){self.name(value)})" if value.type == BOOL else f"({self.name(value)} - {zeros})"

    def lane(self, value: Value, part: int, lane: int | str) -> str:
        if ramp := made_by(value, "ramp"):
            return f"({self.name(ramp[0])} + {self.name(ramp[1])} * ({part * self.width} + {lane}))"
        if value.lanes > 1 and (narrow := before_widening(value)):
            return f"(i64){self.lane(narrow, part, lane)}"  # The C compiler can then often drop the int64 vector.
        return f"{self.name(value, part)}[{lane}]" if value.lanes > 1 else self.name(value)

    def define(self, value: Value, expression: str = "", part: int = 0) -> None:
        initial = f" = {expression}" if expression else ""
        self.line(f"{self.type(value.type, value.lanes)} {self.name(value, part)}{initial};")

    def define_all(self, *values: Value) -> None:
        """Declares every part of each."""
        for value in values:
            for part in self.parts(value):
                self.define(value, part=part)

    def word(self, value: Value) -> str:
        """The initialiser of the `adnb_word` that holds a scalar."""
        return f"{{.{member(value.type)} = {self.name(value)}}}"


def literal(constant: Const) -> str:
    type, value = constant.scalar, constant.value
    if type.kind == "bool":
        return str(int(value))
    suffix = "f" * (type == F32) if type.kind == "float" else "L" * (type.bits == 64)
    if type.kind == "int" and value == -(2 ** (type.bits - 1)):
        return f"({value + 1}{suffix} - 1)"
    if math.isnan(value):
        return f'__builtin_nan{suffix}("")'
    text = f"__builtin_inf{suffix}()" if math.isinf(value) else f"{abs(value)!r}{suffix}"
    return f"(-{text})" if math.copysign(1, value) < 0 else text


def _identifier(hint: str) -> str:
    word = re.search("[A-Za-z][A-Za-z0-9_]{,24}", hint.replace(".", "_").replace("[", "_"))
    return word[0] if word else "v"


@cache
def header(name: str) -> str:
    return Path(__file__).with_name(name).read_text()


def member(type: ValueType) -> str:
    """The member of `adnb_word` for a scalar or a tape."""
    return "p" if not isinstance(type, Scalar) else "f" if type.kind == "float" else "i"


def string(text: str) -> str:
    """A C string literal. All but plain characters are escaped, so that a user's text cannot become code."""
    return f'"{text.encode().decode("latin-1").translate(_ESCAPES)}"'


def site_string(site: Site | None, values: Sequence[Value] = (), /, **fields: object) -> str:
    """The JSON that tells the runtime where something happened, and how to word it."""
    letters = "".join({32: "f", 64: "d"}[v.scalar.bits] if member(v.type) == "f" else v.scalar.kind[0] for v in values)
    return string(json.dumps({**fields, "values": letters, **place_fields(site)}))


def place_fields(site: Site | None) -> dict[str, object]:
    site = site or Site("", 0)
    return {"definition": site.definition, "node": site.node} | ({"callers": site.callers} if site.callers else {})
