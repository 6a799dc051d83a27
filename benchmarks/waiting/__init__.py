"""What `benchmarks.waits` runs in other processes.

Each with_TOOL.py holds the same ten-line loop, and two functions:

    start(cache)    sets the tool up, with its persistent cache in that folder
    define(x)       defines the loop, and returns its gradient at x and the cheapest call that computes it again
"""
