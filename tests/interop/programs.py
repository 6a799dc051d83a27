"""One function for each thing that a wrapper has to cope with."""

SOURCE = '''
class Vec:
    x: float
    y: float

class Body:
    at: Vec
    spin: Array[float, 2]
    count: int

class Polyline:
    points: Array[float]

def loss(w: Array[float], x: Array[float], power: int = 3, scale: float = 1.0) -> float:
    """A docstring."""
    total = 0.0
    for i in range(len(x)):
        total += scale * sin(w[i]) * x[i] ** power
    return total

def pairs(x: Array[float], n: int) -> tuple[Array[float], int]:
    return x[:n] * x[1 : n + 1], 2 * n

def clobber(u: Array[float], v: Array[float]) -> float:
    for i in range(len(u)):
        u[i] = u[i] * u[i] + v[i]
    return sum(u * v)

def squares(x: Array[float], out: Out[Array[float]], total: Out[float]):
    for i in range(len(x)):
        out[i] += x[i] * x[i]
        total += x[i] ** 3

def spread(given: tuple[float, bool], at: Out[Vec], line: Out[Polyline], ends: Out[Array[Vec, 2]]):
    at.x = given[0] ** 2
    line.points[0] = 3 * given[0]
    ends[1].y = 5 * given[0] * given[1]

def moved(body: Body, step: float) -> Body:
    at = Vec(body.at.x + step * body.spin[0], body.at.y * body.spin[1] * body.count)
    return Body(at, body.spin, body.count + 1)

def turned(points: Array[Vec]) -> Array[Vec]:
    result = zeros(len(points), dtype=Vec)
    for i in range(len(points)):
        result[i] = Vec(-points[i].y, points[i].x * points[i].y)
    return result

def views(x: Array[float]) -> tuple[Array[float], Array[float], Array[float]]:
    y = 2 * x
    return x[::-1], y, y

def pick(x: Array[float], i: int32) -> float:
    return x[i]

def rounded(x: float) -> float:
    return floor(x + 0.5)

@custom_rev(rounded)
def straight_through(x: In[float], dx: Out[float], dreturn: In[float]):
    dx += dreturn

def cube(x: float) -> float:
    return x * x * x

def twice(f: Callable[[float], float], x: float) -> float:
    return f(f(x))

def positives(x: Array[float]) -> Array[float]:
    return x[: sum(x > 0)].copy()

def chatty(x: Array[float]) -> Array[float]:
    print("called")
    assert x[0] > 100, "too small"
    return 2 * x

def count(x: Array[float]) -> int:
    return sum(x > 0)

def large() -> int:
    return 2**40

def silent(x: Array[float]):
    x[0] = 1.0

def uneven(lines: Array[Polyline]) -> float:
    return lines[0].points[0]
'''
