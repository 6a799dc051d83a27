"""Recovers a sparse matrix from its products with a few vectors. It knows nothing of derivatives.

`detection.py` finds the pattern, `colouring.py` reads the entries of a known pattern, `probes.py` tests whether the
pattern still holds, and `recovery.py` puts the three together.
"""
