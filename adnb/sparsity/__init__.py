"""Recovers a sparse matrix from its products with a few vectors, which are called seeds.

`detection.py` finds the pattern, and `compression.py` reads the entries of a known one, by the colours of
`colouring.py`. `paths.py` tests exactly whether a pattern still holds, and `probes.py` tests it by the matrix's own
numbers where paths cannot be counted. `recovery.py` puts these together.
"""
