"""The oracle: an interpreter of loma source, and random programs to run on it. It shares no code with adnb.

interpreter.py loads a program; statements.py and expressions.py run it on the numbers of duals.py.
generator/ writes programs; expectation.py asks the interpreter about them, and comparison.py asks adnb.
fuzz.py is the command for long runs.
"""
