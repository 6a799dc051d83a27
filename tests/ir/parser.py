"""Reads what `ir.printer` writes, so that a test can give a pass its input as IR. It knows scalar IR, with masks.

An `array loop` comes from whole-array code, which the printer does not show.
"""

import ast
import re

from adnb.compiler.ir import operations
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.operations import Block, Function
from adnb.compiler.ir.primitives import PRIMITIVES
from adnb.compiler.ir.values import FOREVER, TRUE, Const, Value
from adnb.language.layout import Buffer
from adnb.language.types import BOOL, F32, F64, I32, I64

SCALARS = {str(type): type for type in (BOOL, F32, F64, I32, I64)}
OPERATIONS = {name.lower(): kind for name, kind in vars(operations).items() if isinstance(kind, type)}
LOOP = r"(rare |outer )?(backward )?(array )?loop (\S+)(?: < (\S+))?(?: while (\S+))?(?: carrying (.*))?:"


def parse(text):
    return _Parser(text).function()


def _type(text):
    found = re.fullmatch(r"buffer<(.*), (\d)>", text)
    return Buffer(_type(found[1]), int(found[2])) if found else SCALARS[text]


def _items(text):
    """Splits at the commas that are outside brackets."""
    return [item.strip() for item in re.findall(r"(?:<.*?\d>(?!, \d>)|\(.*?\)|\[.*?\]|[^,])+", text or "")]


class _Parser:
    def __init__(self, text):
        self.lines = [line for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#")]
        self.b = Builder()
        self.names = {}

    def function(self):
        name, parameters = re.fullmatch(r"def (\w+)\((.*)\):", self.lines.pop(0)).groups()
        pairs = [item.split(": ") for item in _items(parameters)]
        return Function(name, self.block(1, [(name, _type(type)) for name, type in pairs]))

    def block(self, depth, parameters=()):
        with self.b.inside(Block([Value(type) for _, type in parameters])) as block:
            self.define([name for name, _ in parameters], block.params)
            while self.lines and self.lines[0].startswith("    " * depth):
                line = self.lines.pop(0).strip()
                if found := re.fullmatch(r"(?:yield|return)\b(.*)", line):
                    block.yields = [self.value(item) for item in _items(found[1].strip())]
                    continue
                targets, text = re.fullmatch(r"(?:([^=(]*) = )?(.*)", line).groups()
                results = [item.partition(": ") for item in _items(targets)]
                types = [_type(type) for _, _, type in results if type]
                self.define([name for name, _, _ in results], self.operation(text, types, depth))
        return block

    def define(self, names, values):
        for name, value in zip(names, values, strict=True):
            self.names[name] = value
            if not re.fullmatch(r"v\d+", name) and not isinstance(value, Const):
                value.name = name.partition(".")[0]

    def operand(self, text):
        return self.names[text] if text in self.names else ast.literal_eval(text)

    def value(self, text):
        found = self.operand(text)
        return found if isinstance(found, Value) else constant({bool: BOOL, int: I64, float: F64}[type(found)], found)

    def operation(self, text, types, depth):
        b = self.b
        if found := re.fullmatch(LOOP, text):
            role, backward, whole_array, index, limit, go, carrying = found.groups()
            pairs = [item.split(" = ") for item in _items(carrying)]
            inits = [self.value(init) for _, init in pairs]
            carried = [(name, init.type) for (name, _), init in zip(pairs, inits, strict=True)]
            limit, go = self.value(limit) if limit else FOREVER, self.value(go) if go else TRUE
            body = self.block(depth + 1, [(index, I64), *carried])
            flags = {"backward": bool(backward), "whole_array": bool(whole_array), "role": (role or "").strip()}
            return b.loop_(limit, go, inits, body, **flags)
        if found := re.fullmatch(r"if (\S+):", text):
            then, has_else = self.block(depth + 1), self.lines[:1] == ["    " * depth + "else:"]
            return b.if_(
                self.value(found[1]), then, self.lines.pop(0) and self.block(depth + 1) if has_else else Block()
            )
        if found := re.fullmatch(r"(load|store|accumulate)\((\S+)\[(.*)\](?:, (\S+))?\)(?: where (\S+))?", text):
            kind, buffer, indices, value, mask = found.groups()
            args = [self.value(buffer), [self.value(index) for index in _items(indices)]]
            result = getattr(b, kind)(*args, *[self.value(x) for x in (value, mask or "True") if x])
            return [result] if result else []
        name, items = re.fullmatch(r"(\w+)\((.*)\)", text).groups()
        if name in PRIMITIVES:
            return [b.prim(name, *map(self.operand, _items(items)), to=types[0] if types else None)]
        fields = {key: ast.literal_eval(value) for key, _, value in (x.partition("=") for x in _items(items)) if value}
        args = [self.value(item) for item in _items(items) if "=" not in item]
        return b.emit(OPERATIONS[name](**fields, args=args), types)
