"""Primitives in C, on scalars and on lanes. Multiply-adds are fused here and nowhere else."""

from __future__ import annotations

from adnb.compiler.backend.code import Code
from adnb.compiler.backend.maths import is_our_own, scalar_maths, vector_maths, widened_maths, write_own_maths
from adnb.compiler.backend.shuffles import SWAP_PAIRS, compare_halves, swapped, write_across, write_shuffle
from adnb.compiler.ir.builder import constant
from adnb.compiler.ir.operations import Accumulate, Block, Op, Prim
from adnb.compiler.ir.primitives import PRIMITIVES
from adnb.compiler.ir.values import TRUE, Const, Value
from adnb.language.types import BOOL, F32, F64, I64

_ON_LANES = {
    "square",
    "select",
    "chain",
    "min",
    "max",
    "abs",
    "sign",
    "matters",
    "not",
    "likely",
    "within",
    "wrap_index",
    "inverse_power",
    "half_power",
    "radicand",
    "out_of_range",
}
_INSTRUCTIONS = {"sqrt": "sqrt", "root": "sqrt", "floor": "floor", "ceil": "ceil"}
_SHIFTS = {"shl": "<<", "shr": ">>", "lshr": ">>"}


def fusions(code: Code, block: Block, users: dict[Value, list[Op | Block]]) -> dict[Op, Prim]:
    """Maps each addition that becomes a fused multiply-add to its product, which must have no other use."""
    found: dict[Op, Prim] = {}
    products: set[Op | None] = set()
    for op in block.ops if code.target.fma else ():
        if op in code.fusable:
            result = op.result
            usable = result.scalar.kind == "float" and (result.lanes == 1 or code.is_native(result.scalar))
            if usable and len(users[result]) == 1:
                products.add(op)
            continue
        if isinstance(op, Prim) and op.name in ("add", "sub"):
            terms = [term for term in reversed(op.args) if term.lanes == op.result.lanes]
        elif isinstance(op, Accumulate) and op.mask == TRUE and all(index.lanes == 1 for index in op.indices):
            terms = [op.value] * ((op.buffer.lanes > 1) == (op.value.lanes > 1))
        else:
            continue
        product = next((term.op for term in terms if term.op in products), None)
        if isinstance(product, Prim) and not op.pinned:
            found[op] = product
    return found


def fused(code: Code, product: Prim, part: int, addend: str, sign: str = "") -> str:
    """The C for `product + addend`, rounded once. A `sign` of "-" negates the product."""
    result = product.result
    x, y = (code.part(arg, part, result) for arg in product.args)
    if result.lanes > 1:
        if product.name == "chain":
            x, y = f"FACTOR({x}, {y})", f"FACTOR({y}, {x})"
        return f"fma{result.scalar.bits}({sign}{x}, {y}, {addend})"
    text = f"__builtin_fma{'f' * (result.type == F32)}({sign}{x}, {y}, {addend})"
    return f"chain_add({text}, {x}, {y}, {addend})" if product.name == "chain" else text


def write_primitive(code: Code, op: Prim, product: Prim | None) -> None:
    result = op.result
    if op.name == "ramp":  # It gets no variable, because most uses are addresses, which need only its first lane.
        return
    if op.name == "any" or op.name.startswith("across"):
        write_across(code, op)
        return
    if op.name == SWAP_PAIRS:
        for part in code.parts(result):
            code.define(result, swapped(code, code.part(op.args[0], part), result.scalar), part)
        return
    if op.name in ("slide", "lane"):
        write_shuffle(code, op)
        return
    if is_our_own(code, op):
        write_own_maths(code, op)
        return
    for part in code.parts(result):
        if product is not None:
            first = op.args[0] is product.result
            other = code.part(op.args[first], part, result)
            minus = "-" * (op.name == "sub")
            text = fused(code, product, part, minus + other) if first else fused(code, product, part, other, minus)
        elif result.lanes == 1:
            text = _scalar(code, op, [code.name(arg) for arg in op.args])
        else:
            text = _vector(code, op, part)
        code.define(result, text, part)


def _scalar(code: Code, op: Prim, args: list[str]) -> str:
    name, primitive, type = op.name, PRIMITIVES[op.name], op.args[-1].scalar
    if primitive.c:
        return f"{primitive.c}{args[0]}" if len(args) == 1 else f" {primitive.c} ".join(args)
    if bits := _power_of_two(op):
        return f"{args[0]} >> {bits}" if name == "floordiv" else f"{args[0]} & {2**bits - 1}"
    if name == "select":
        return "{} ? {} : {}".format(*args)
    if name == "cast":
        to = code.type(op.result.type)
        return f"truncate_{to}({args[0]})" if (type.kind, to[0]) == ("float", "i") else f"({to}){args[0]}"
    return scalar_maths(code, op, args) if primitive.library else f"{name}_{type.kind}({', '.join(args)})"


def _power_of_two(op: Prim) -> int:
    """k if the operation is an int division or remainder by the constant 2**k, and otherwise 0."""
    divisor = op.args[-1]
    if op.name not in ("floordiv", "mod") or not isinstance(divisor, Const) or not isinstance(divisor.value, int):
        return 0
    return divisor.value.bit_length() - 1 if divisor.value > 0 and divisor.value.bit_count() == 1 else 0


def _vector(code: Code, op: Prim, part: int) -> str:
    name, primitive, type = op.name, PRIMITIVES[op.name], op.args[-1].scalar
    args = [code.part(arg, part) for arg in op.args]
    result = code.type(op.result.type, op.result.lanes)
    native = code.is_native(type)
    text: str | None = None
    if name == "broadcast":
        return args[0]
    if type.bits > code.mask.bits and primitive.gives == "bool" and (primitive.c or name == "within"):
        return compare_halves(code, op, part)
    if primitive.c or _power_of_two(op):
        ordered_masks = type == BOOL and name in ("lt", "le", "gt", "ge")  # True is -1, so the order reverses.
        text = _scalar(code, op, args[::-1] if ordered_masks else args)
    elif name == "select" and constant(type) in op.args[1:]:
        first = op.args[2] == constant(type)
        text = f"keep_lanes({'' if first else '~'}{args[0]}, {args[2 - first]})"
    elif name in ("min", "max") and native and type.kind == "float":
        text = f"EXTREME({'least' if name == 'min' else 'greatest'}{type.bits}, {args[0]}, {args[1]})"
    elif name in ("min", "max", "chain", "sign") and type.kind == "float" and type.bits > code.mask.bits:
        text = None  # gcc compares these lane by lane anyway, and gcc 12 crashes if they were widened from float32.
    elif name in _ON_LANES:
        text = f"{name}_lanes({', '.join(args)})"
    elif name == "cast" and (type, op.result.type) == (I64, F64) and native:
        text = f"float_from_int({args[0]})"
    elif name == "cast" and (type, op.result.type) == (F64, I64) and native:
        text = f"({result})int_from_float({args[0]})"
    elif name == "cast" and (type.kind, op.result.scalar.kind) != ("float", "int"):
        text = f"{args[0]} != 0" if op.result.type == BOOL else f"CONVERT({'-' * (type == BOOL)}{args[0]}, {result})"
    elif name in _SHIFTS and isinstance(count := op.args[1], Const) and 0 <= count.value < type.bits:
        shifted = result if name == "shr" else code.vector(f"__UINT{type.bits}_TYPE__", code.width)
        text = f"({result})(({shifted}){args[0]} {_SHIFTS[name]} {count.value})"
    elif name in _INSTRUCTIONS and native:
        text = f"{_INSTRUCTIONS[name]}{type.bits}({args[0]})"
    elif primitive.library and native and (function := vector_maths(code, name, type, len(args))):
        text = f"{function}({', '.join(args)})"
    elif (name in _INSTRUCTIONS or primitive.library) and type == F32 and not op.pinned:
        # In a loop that also has float64, float32 fills half a register, so it is widened to use the float64 function.
        widened = [f"CONVERT({arg}, wide64)" for arg in args]
        text = f"{_INSTRUCTIONS[name]}64({widened[0]})" if name in _INSTRUCTIONS else widened_maths(code, name, widened)
        text = f"CONVERT({text}, {result})" if text and not native else None
    if text and name == "root":
        text = f"PICK({args[1]} != 0, {args[1]}, {text})"
    if text is None:
        return f"EACH(({result}){{0}}, {_scalar(code, op, [code.lane(arg, part, 'l') for arg in op.args])})"
    return f"CONVERT({text}, {result})" if op.result.type == BOOL and type != BOOL else text
