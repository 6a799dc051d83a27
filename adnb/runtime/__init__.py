"""Runs compiled code: the C services of abi.h (in native/), and Python's arguments and results on their way to C.

A call goes through `caller`, unless it can take the fast path in C that `shortcuts` describes:

    arguments, views, coercion    take each argument apart into leaves, or refuse it
    argument_buffers              say where the caller keeps a leaf, and write it back there
    aliasing, overlaps            find written memory that can be reached in two ways
    default_outputs               make zeros for an `Out` that is given None
    copy_in_out                   give C each leaf, in place or as a copy
    results, reports              turn what comes out into values, text and exceptions
    tracebacks                    give an exception the frames of loma lines

`library` loads an artefact, `structs` makes the classes of structs, and `shapes` gives types their NumPy form.
`nans` and `profiler` read what the builds for `find_nan` and `profile` leave behind.
"""

try:
    from adnb.runtime import _native
except ImportError as error:
    raise ImportError("adnb's C extension is not built; in a checkout, run `pip install -e .`") from error

if _native.lib.adnb_complete_module():
    raise ImportError("adnb's C extension does not work with this NumPy; install adnb again")
