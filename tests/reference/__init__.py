"""The oracle: an interpreter of loma source, and random programs to run on it. It shares no code with adnb.

interpreter.py loads a program; statements.py and expressions.py run it on the numbers of duals.py.
whole_arrays.py and linear_algebra.py do the same for views, array expressions and matrices.
generator/ writes programs; expectation.py asks the interpreter about them, and comparison.py asks adnb.
fuzz.py is the command for long runs.
"""
