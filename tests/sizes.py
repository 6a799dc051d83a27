"""Stress tests are small by default. With ADNB_LONG_TESTS=1 they run at full size."""

import os


def size(quick, long):
    return long if os.environ.get("ADNB_LONG_TESTS") else quick
