"""Passes that make IR faster: inlining, simplification, memory, lanes and threads."""
