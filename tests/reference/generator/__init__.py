"""Writes valid, terminating random programs. Each function gives lines of source, and updates its `Scope`."""
