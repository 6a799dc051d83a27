"""Runs compiled code: the C services of abi.h (in native/), and Python's arguments and results on their way to C.

caller      a call from start to end             library     one loaded artefact
shortcuts   the calls that never leave C         reports     printed text and errors
holdings    where an argument's numbers are      coercion    what counts as a number or an array
loans       what C is given, and what returns    overlaps    which arguments share memory
results     leaves to Python values              shapes      types as NumPy sees them
structs     the classes of structs
"""

try:
    from adnb.runtime import _native
except ImportError as error:
    raise ImportError("adnb's C extension is not built; in a checkout, run `pip install -e .`") from error

if _native.lib.adnb_complete_module():
    raise ImportError("adnb's C extension does not work with this NumPy; install adnb again")
