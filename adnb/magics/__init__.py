"""adnb in IPython: the magics, and what they display."""
