"""Types and signatures, read from annotations."""

import ast
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Scalar:
    kind: str
    bits: int = 64


@dataclass(frozen=True)
class ArrayType:
    element: object
    length: int | None = None


@dataclass(eq=False)
class StructType:
    name: str
    members: dict = field(default_factory=dict)
    methods: dict = field(default_factory=dict)


@dataclass(frozen=True)
class TupleType:
    items: tuple


@dataclass(frozen=True)
class Parameter:
    name: str
    type: object
    direction: str = ""
    default: object = None


FLOAT, INT, BOOL = Scalar("float"), Scalar("int"), Scalar("bool")
FUNCTION = Scalar("function")


def is_float(annotated):
    return type(annotated) is Scalar and annotated.kind == "float"


class Types:
    """The types of one program. `None` stands for "not annotated" throughout the interpreter."""

    def __init__(self, precision):
        self.named = {"float": Scalar("float", precision), "int": Scalar("int", precision), "bool": BOOL}
        self.named |= {f"{kind}{bits}": Scalar(kind, bits) for kind in ("float", "int") for bits in (32, 64)}
        self._differentials = {}

    def lookup(self, name):
        if name not in self.named and name.startswith("_d") and name[2:] in self.named:
            return self.differential(self.named[name[2:]])
        return self.named.get(name)

    def read(self, node, constants):
        match node:
            case None | ast.Constant(value=None):
                return None
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.Constant(value=str(name)):
                return self.lookup(name) or self.named[name]
            case ast.Subscript(value=ast.Name(id="Array"), slice=ast.Tuple(elts=[element, length])):
                size = eval(ast.unparse(length), {}, constants)
                return ArrayType(self.read(element, constants), size)
            case ast.Subscript(value=ast.Name(id="Array"), slice=element):
                return ArrayType(self.read(element, constants))
            case ast.Subscript(value=ast.Name(id="Diff"), slice=inner):
                return self.differential(self.read(inner, constants))
            case ast.Subscript(value=ast.Name(id="In" | "Out"), slice=inner):
                return self.read(inner, constants)
            case ast.Subscript(value=ast.Name(id="tuple"), slice=ast.Tuple(elts=items)):
                return TupleType(tuple(self.read(item, constants) for item in items))
            case ast.Subscript(value=ast.Name(id="Callable")):
                return FUNCTION
        raise NotImplementedError(f"the type {ast.unparse(node)}")

    def differential(self, original):
        match original:
            case ArrayType(element, length):
                return ArrayType(self.differential(element), length)
            case TupleType(items):
                return TupleType(tuple(map(self.differential, items)))
            case Scalar("float"):
                pair = StructType("_dfloat", {"val": original, "dval": original})
                return self._differentials.setdefault(original, pair)
            case StructType(name, members):
                if original not in self._differentials:
                    paired = {member: self.differential(inner) for member, inner in members.items()}
                    self._differentials[original] = StructType("_d" + name, paired)
                return self._differentials[original]
        return original


def direction_of(annotation):
    match annotation:
        case ast.Subscript(value=ast.Name(id="In" | "Out" as direction)):
            return direction
    return ""
