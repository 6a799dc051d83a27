"""A fuzzer that mutates real programs, as Csmith's successors do, and compares adnb with the interpreter and itself.

corpus.py gathers the programs, mutations.py changes them, inputs.py varies their arguments, and mutants.py draws all
three from a seed. answers.py runs a mutant, counting.py counts its steps, and checks.py judges. __main__.py is the
command for long runs.
"""
