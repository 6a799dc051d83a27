"""Python's ints grow, and machine ints wrap around. This closes the gap where it would be seen as a wrong number.

A wrapped int keeps its low bits, so masks and shifts need nothing. `growth` finds the ints that may have overflowed on
their way to a float or a remainder, and `rewriting` gives those two their values. All other ints are left alone.
"""
