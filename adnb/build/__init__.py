"""From definitions to loaded machine code, doing only the work that the cache cannot supply.

`compiler.py` and `pipeline.py` run the passes and `jobs.py` runs the C compiler; they are imported only on a miss.
"""
