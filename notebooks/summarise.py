"""`python summarise.py NOTEBOOK` prints the text outputs of the cells tagged `summary`."""

import sys

import nbformat

for cell in nbformat.read(sys.argv[1], as_version=4).cells:
    if "summary" in cell.metadata.get("tags", ()):
        print("".join(output.get("text", "") for output in cell.outputs))
