"""Buffers in C: allocation, views, and scalar and vector loads and stores."""

from __future__ import annotations

import math
from collections.abc import Sequence

from adnb.compiler.backend.arithmetic import fused
from adnb.compiler.backend.code import Code, literal
from adnb.compiler.backend.shuffles import swapped
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import (
    Access,
    Accumulate,
    Alloc,
    Block,
    Contiguous,
    Dim,
    Load,
    Move,
    Op,
    Prim,
    Reshapable,
    Reshape,
    Table,
    View,
    Write,
)
from adnb.compiler.ir.values import ONE, TRUE, Const, Value
from adnb.language.layout import Buffer, scalar_of
from adnb.language.types import BOOL, I64

_STACK_CELLS = 64


def on_stack(op: Alloc) -> bool:
    """Whether a buffer that does not outlive its block is small enough to be a C array."""
    lengths = [length.value if isinstance(length, Const) else math.inf for length in op.args]
    return 0 < math.prod(lengths) * op.result.lanes <= _STACK_CELLS


def write_alloc(code: Code, op: Alloc, storage: str, uses: Sequence[Op | Block]) -> None:
    """`storage` is "stack", "arena" or "heap"."""
    buffer, shape = op.result, [code.name(length) for length in op.args]
    cell, copies = _cell(code, buffer)
    data = "0"
    if storage == "stack":
        data = code.unique("cells")
        # A masked store blends with what was there. If gcc can see that to be undefined, it drops the new lanes too.
        zeroed = op.zeroed or (buffer.lanes > 1 and any(map(_may_blend, uses)))
        code.line(f"{cell} {data}[{' * '.join([*shape, str(copies)])}]{' = {0}' * zeroed};")
    _describe(code, buffer, data, "0", shape, _contiguous(shape))
    flags = ["ADNB_ZEROED"] * op.zeroed + ["ADNB_REFERENCES"] * isinstance(buffer.buffer.element, Buffer)
    details = [code.site(op.site), f"({copies} * sizeof({cell}))", " | ".join(flags) or "0", str(len(shape))]
    rest = ", ".join(details + (shape or ["1"]))
    if storage == "heap":
        code.line(f"ALLOCATE({code.name(buffer)}, {rest});")
    elif storage == "arena":
        code.line(f"SCRATCH({code.name(buffer)}, {' * '.join(['1.0', *shape])}, {rest});")


def _may_blend(use: Op | Block) -> bool:
    """Whether a use of a buffer is a masked write, or makes an alias through which there may be one."""
    return use.mask.lanes > 1 if isinstance(use, Write) else not isinstance(use, Load | Move | Dim)


def write_table(code: Code, op: Table) -> None:
    element, data = op.result.buffer.element, code.unique("table")
    if op.bound:
        data = code.bound_address(op.bound)
    else:
        values = ", ".join(literal(Const(element, value)) for value in op.values)
        code.line(f"static const {code.type(element)} {data}[] = {{{values or 0}}};")
    shape = [str(length) for length in op.shape]
    _describe(code, op.result, f"(void *){data}", "0", shape, _contiguous(shape))


def write_view(code: Code, op: View) -> None:
    source = op.args[0]
    terms = [(own, f"{code.name(step)} * {_stride(code, source, axis)}") for own, axis, step in op.moves]
    strides = [" + ".join(term for own, term in terms if own == k) or "0" for k in range(len(op.axes))]
    data = _address(code, source, [code.name(start) for start in op.starts])
    _describe(code, op.result, data, f"{code.name(source)}.owner", [code.name(n) for n in op.lengths], strides)


def write_reshape(code: Code, op: Reshape | Reshapable) -> None:
    code.headers["reshape.h"] = None
    source, *asked = op.args[:2] if isinstance(op, Contiguous) else op.args
    shape, strides = [code.name(length) for length in asked], code.unique("strides")
    axes = range(source.buffer.rank - (op.inner if isinstance(op, Contiguous) else 0))
    old = [[f"{code.name(source)}.shape[{k}]" for k in axes], [_stride(code, source, k) for k in axes]]
    lengths, old_strides, new = (f"(i64[]){{{', '.join(numbers) or 0}}}" for numbers in (*old, shape))
    code.line(f"i64 {strides}[{len(shape) or 1}];")
    found = f"restride({len(axes)}, {lengths}, {old_strides}, {len(shape)}, {new}, {strides})"
    if isinstance(op, Contiguous):
        found += f" && ({shape[0]} <= 1 || {_are_neighbours(code, op, f'{strides}[0]')})"
    if isinstance(op, Reshapable):
        code.define(op.result, found)
        return
    # The builder tests the array, but its tangent or adjoint may have come from the caller with other strides.
    text = "cannot reshape the derivative of this array in place; pass it C-contiguous"
    code.line(f"if (RARELY(!{found})) fail_with_ints(t, {code.site(op.site, error='ValueError', text=text)}, 0, 0);")
    name = code.name(source)
    _describe(code, op.result, f"{name}.data", f"{name}.owner", shape, [f"{strides}[{k}]" for k in range(len(shape))])


def _are_neighbours(code: Code, op: Contiguous, stride: str) -> str:
    """Whether elements that are `stride` apart follow one another, in whichever array they lie."""
    source, rank = op.args[0], op.args[0].buffer.rank
    size = " * ".join(f"{code.name(source)}.shape[{axis}]" for axis in range(rank - op.inner, rank)) or "1"
    for whole in op.args[2:]:
        size = f"(({apart(code, source, whole)}) ? {size} : {_stride(code, whole, whole.buffer.rank - op.inner - 1)})"
    return f"{stride} == {size}"


def write_move(code: Code, op: Move) -> None:
    target, *source = map(code.name, op.args)
    if op.args[0].lanes > 1:
        code.headers["transpose.h"] = None
        shape = f"{scalar_of(op.args[0].buffer).bits}, {code.width}, {_cell(code, op.args[0])[1]}"
        code.line(f"TRANSPOSE({shape}, {target}.data, {source[0]}.data, {source[0]}.strides[0], {target}.shape[0])")
        return
    if op.args[-1].lanes > 1:
        code.headers["transpose.h"] = None
        shape = f"{scalar_of(op.args[1].buffer).bits}, {code.width}, {_cell(code, op.args[1])[1]}"
        code.line(f"TRANSPOSE_OUT({shape}, {target}.data, {source[0]}.data, {target}.strides[0], {target}.shape[1])")
        return
    size = f"{target}.shape[0] * sizeof({_cell(code, op.args[0])[0]})"
    call = f"memmove({target}.data, {source[0]}.data, {size})" if source else f"memset({target}.data, 0, {size})"
    code.line(f"if ({target}.shape[0]) __builtin_{call};")


def apart(code: Code, x: Value, y: Value) -> str:
    def edge(buffer: Value, extreme: str) -> str:
        (cell, copies), name = _cell(code, buffer), code.name(buffer)
        spans = [f"({name}.shape[{axis}] - 1) * {_stride(code, buffer, axis)}" for axis in range(buffer.buffer.rank)]
        cells = " + ".join([*(f"{extreme}_int({span}, 0)" for span in spans), str(int(extreme == "max"))])
        return f"(i64){name}.data + (i64)sizeof({cell}) * {copies} * ({cells})"

    return f"{edge(x, 'max')} <= {edge(y, 'min')} || {edge(y, 'max')} <= {edge(x, 'min')}"


def needed_fields(code: Code, value: Value, uses: Sequence[Op | Block]) -> dict[str, str]:
    """The struct fields of a buffer that these uses read, with their C types. The name "" means the whole value."""
    if not isinstance(value.type, Buffer) or not all(isinstance(x, Access) and value not in x.args[1:] for x in uses):
        return {"": code.type(value.type)}
    axes = [axis for axis in range(value.type.rank) if not _known_stride(code, value, axis)]
    masked = any(isinstance(use, Load) and use.mask != TRUE for use in uses)
    lengths = {f".shape[{axis}]": "i64" for axis in range(value.type.rank * masked)}
    return {".data": "void *"} | {f".strides[{axis}]": "i64" for axis in axes} | lengths


def write_access(code: Code, op: Access, product: Prim | None) -> None:
    if any(index.lanes > 1 for index in op.indices):
        if _is_contiguous(code, op):
            _contiguous_access(code, op)
        elif _follows_data_under_a_mask(code, op):
            _access_by_addresses(code, op)
        else:
            _scattered_access(code, op)
        return
    address = _address(code, op.buffer, [code.name(index) for index in op.indices])
    if isinstance(op, Load):
        _load_cell(code, op, address)
    elif isinstance(op, Write):
        guard = op.mask.lanes == 1 and op.mask != TRUE
        with code.braces(f"if ({code.name(op.mask)})" if guard else ""):
            code.line(f"{_cell(code, op.buffer)[0]} *cell = {address};")
            _write_cell(code, op, product)


def _load_cell(code: Code, op: Load, address: str) -> None:
    result = op.result
    for part in code.parts(result):
        text = f"({address})[{part}]"
        if op.mask.lanes == 1 and op.mask != TRUE:
            text = f"{code.name(op.mask)} ? {text} : ({code.type(result.type, result.lanes)}){{0}}"
        code.define(result, text, part)
    if isinstance(result.type, Buffer):
        code.line(f"RETAIN({code.name(result)});")


def _write_cell(code: Code, op: Write, product: Prim | None) -> None:
    value, copies = op.value, _cell(code, op.buffer)[1]
    if isinstance(value.type, Buffer):
        code.line(f"{code.type(value.type)} old = *cell; *cell = {code.name(value)}; RETAIN(*cell); RELEASE(old);")
        return
    # A per-lane sum may have fewer parts than the value, and then several parts are added to the same one.
    for part in range(max(copies, len(code.parts(value)))):
        cell = f"cell[{part % copies}]"
        if product is not None:
            text = fused(code, product, part, cell)
        else:
            text = code.part(value, part) if op.buffer.lanes > 1 else code.name(value)
            text = f"({cell} + {text})" if isinstance(op, Accumulate) else text
        if op.mask.lanes > 1:
            text = f"select_lanes({code.part(op.mask, part)}, {text}, {cell})"
        code.line(f"{cell} = {text};")
    for part in range(copies * (op.buffer in code.lane_sums)):  # For alternating series: see `summation`.
        code.line(f"cell[{part}] = {swapped(code, f'cell[{part}]', value.scalar)};")


def _is_contiguous(code: Code, op: Access) -> bool:
    *outer, last = op.indices
    ramp = made_by(last, "ramp")
    if op.buffer.lanes > 1 or any(index.lanes > 1 for index in outer) or not ramp or ramp[1] != ONE:
        return False
    return code.strides.get(op.buffer) == 1


def _contiguous_access(code: Code, op: Access) -> None:
    value = op.value if isinstance(op, Write) else op.result
    vector, bits, is_bool = code.type(value.type, 2), value.scalar.bits, value.type == BOOL
    # In memory a bool is a byte of 0 or 1, and on lanes it is 0 or -1.
    stored = code.vector("__INT8_TYPE__", code.width) if is_bool else vector
    for part in code.parts(op.indices[-1]):
        address = _address(code, op.buffer, [code.lane(index, part, 0) for index in op.indices])
        mask, whole = code.part(op.mask, part), f"*({stored} *)({address})"
        if op.mask == TRUE:
            old, write = whole, f"{whole} = ("
        elif code.is_native(value.scalar) and not is_bool:
            old, write = f"({vector})load{bits}({address}, {mask})", f"store{bits}({address}, {mask}, "
        else:
            old, write = f"LOAD_SOME({stored}, {address}, {mask})", f"STORE_SOME({stored}, {address}, {mask}, "
        if isinstance(op, Load):
            code.define(value, f"-CONVERT({old}, {vector})" if is_bool else old, part)
            continue
        new = f"({old} + {code.part(value, part)})" if isinstance(op, Accumulate) else code.part(value, part)
        code.line(f"{write}{f'CONVERT(-{new}, {stored})' if is_bool else new});")


def _follows_data_under_a_mask(code: Code, op: Access) -> bool:
    is_plain = op.buffer.lanes == 1 and op.buffer.buffer.element != BOOL and code.is_native(I64)
    loaded = [index for index in op.indices if index.lanes > 1 and not made_by(index, "ramp")]
    return is_plain and op.mask.lanes > 1 and bool(loaded) and all(index.type == I64 for index in op.indices)


def _access_by_addresses(code: Code, op: Access) -> None:
    """Lanes that are off go to a spare cell. A branch for each lane would be mispredicted wherever lanes diverge."""
    cell, ints, lanes = _cell(code, op.buffer)[0], code.type(I64, 2), range(code.width)
    spare = code.unique("spare")
    code.line(f"{cell} {spare}[{code.width}] = {{0}};")
    for part in code.parts(op.mask):
        terms = [f"{code.part(x, part, x)} * {_stride(code, op.buffer, axis)}" for axis, x in enumerate(op.indices)]
        on = f"(i64){code.name(op.buffer)}.data + ({' + '.join(terms)}) * (i64)sizeof({cell})"
        off = f"(i64){spare} + ({ints}){{{', '.join(map(str, lanes))}}} * (i64)sizeof({cell})"
        at = code.unique("at")
        code.line(f"{ints} {at} = select_lanes({code.part(op.mask, part)}, {on}, ({off}));")
        if isinstance(op, Write):
            assign = "+=" if isinstance(op, Accumulate) else "="
            code.line(f"EACH_LANE({code.width}) *({cell} *){at}[l] {assign} {code.lane(op.value, part, 'l')};")
        else:
            code.define(op.result, f"{{{', '.join(f'*({cell} *){at}[{lane}]' for lane in lanes)}}}", part)


def _scattered_access(code: Code, op: Access) -> None:
    """A gather or scatter. It goes lane by lane and in order, because several lanes may write the same cell."""
    private = op.buffer.lanes > 1

    def cell(part: int, lane: int | str, masked: bool = False) -> str:
        indices = [code.lane(index, part, lane) for index in op.indices]
        for axis, index in enumerate(indices):
            # A masked-off lane may be out of range, so it reads index 0, which exists because some lane is on.
            if masked and op.indices[axis].lanes > 1:
                indices[axis] = f"(within_int({index}, {code.name(op.buffer)}.shape[{axis}]) ? {index} : 0)"
        return f"({_address(code, op.buffer, indices)})" + (f"[{part}][{lane}]" if private else "[0]")

    for part in code.parts(next(index for index in op.indices if index.lanes > 1)):
        if isinstance(op, Write):
            value = code.lane(op.value, part, "l")
            if op.value.type == BOOL:
                value = f"{'-' * private}({value} != 0)"
            guard = "" if op.mask == TRUE else f"if ({code.lane(op.mask, part, 'l')}) "
            assign = "+=" if isinstance(op, Accumulate) else "="
            code.line(f"EACH_LANE({code.width}) {guard}{cell(part, 'l')} {assign} {value};")
        else:
            sign = "-" * (op.result.type == BOOL and not private)
            cells = ", ".join(sign + cell(part, lane, op.mask != TRUE) for lane in range(code.width))
            code.define(op.result, f"{{{cells}}}", part)


def _cell(code: Code, buffer: Value) -> tuple[str, int]:
    """The C type that a buffer is made of, and how many of them make an element."""
    return code.type(buffer.buffer.element, buffer.lanes), max(1, buffer.lanes // code.width)


def _known_stride(code: Code, buffer: Value, axis: int) -> int | None:
    """The C compiler cannot see these from within a piece that is only given the buffer."""
    if isinstance(buffer.op, Alloc):
        later = [int(length.value) if isinstance(length, Const) else 0 for length in buffer.op.args[axis + 1 :]]
        return stride if (stride := math.prod(later)) < 2**31 else None
    return code.strides.get(buffer) if axis == buffer.buffer.rank - 1 else None


def _stride(code: Code, buffer: Value, axis: int) -> str:
    known = _known_stride(code, buffer, axis)
    return f"({known})" if known else f"{code.name(buffer)}.strides[{axis}]"


def _address(code: Code, buffer: Value, indices: Sequence[str]) -> str:
    cell, copies = _cell(code, buffer)
    terms = [f"{index} * {_stride(code, buffer, axis)}".removesuffix(" * (1)") for axis, index in enumerate(indices)]
    offset = f" + ({' + '.join(terms)})" + f" * {copies}" * (copies > 1) if terms else ""
    return f"({cell} *){code.name(buffer)}.data{offset}"


def _contiguous(shape: list[str]) -> list[str]:
    return [" * ".join(shape[axis + 1 :]) or "1" for axis in range(len(shape))]


def _describe(code: Code, buffer: Value, data: str, owner: str, shape: list[str], strides: list[str]) -> None:
    axes = f", {{{', '.join(shape)}}}, {{{', '.join(strides)}}}" if shape else ""
    code.define(buffer, f"{{{data}, {owner}{axes}}}")
