"""The call graph, and the order of the passes."""
