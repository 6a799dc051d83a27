"""adnb as a GradBench tool: give `python -m benchmarks.gradbench` to their harness as the tool's command.

Each eval is its program in benchmarks/programs, followed by the file of the same name here. particle and saddle nest
derivatives, which those programs cannot, so here they follow descent.loma instead. hello, which only
tries the protocol, stands alone.
"""
