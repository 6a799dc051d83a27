"""From definitions to loaded machine code, doing only the work that the cache cannot supply.

`adnb.compiler` and `adnb.toolchain.jobs`, which runs the C compiler, are imported only on a miss.
"""
