"""The machine, its C compiler, and the processes that run it."""
