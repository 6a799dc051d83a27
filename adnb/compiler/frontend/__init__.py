"""From Python's `ast` to a checked, typed tree (check/), and from that to the IR (normalise/). Start at program.py."""
