"""The pickle format. Each object is stored as the call `adnb._unpickle(FORMAT, kind, *data)`.

The data are built-in values, the user's own values, public names, and other objects in this format:

    function      bundle, spec                        see source_bundles.py and handle_specs.py
    jit           Python function, source texts, spec
    module        bundle, name, precision
    struct        type                                a struct's class; see runtime/structs.py
    struct list   class, length                       `Vec * 3`
    instance      class, *members
    unflatten     model                               the second result of `flatten(model)`
    hessp         hvp(f), f
    torch         function, memory
    jax           function, memory, result_like
    exception     class, args                         followed by its attributes, as pickle's state
    report        records
    record        name, key, status, reason, seconds, label

Users keep pickles. So to change the data of a kind, or to add a kind, raise `FORMAT`, upgrade the older data in
`_unpickle`, and add samples to tests/stored. pickle_format_1.py reads the pickles that have no version.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pickle import UnpicklingError
from pkgutil import resolve_name
from typing import Any

import adnb
from adnb.language.pickling import FORMAT, public

# Given by name, so that loading a struct instance imports neither the build nor PyTorch.
_CONSTRUCTORS = {
    "function": "adnb.api.handles:restore_function",
    "jit": "adnb.api.jit:restore_jit",
    "module": "adnb.api.modules:restore_module",
    "struct": "adnb.runtime.structs:restore_class",
    "struct list": "operator:mul",
    "instance": "operator:call",
    "unflatten": "adnb.runtime.structs:restore_unflatten",
    "hessp": "adnb.interop:HessianProduct",
    "torch": "adnb.interop.torch_function:TorchWrapper",
    "jax": "adnb.interop.jax_primitive:JaxWrapper",
    "exception": "adnb.language.errors:restore_exception",
    "report": "adnb.incremental.report:Report",
    "record": "adnb.incremental.report:Record",
}


@public
def _unpickle(version: int, /, *data: Any) -> Any:
    """The entry point that pickles name. Neither its name nor the meaning of its first argument may ever change."""
    if version > FORMAT:
        raise UnpicklingError(
            f"this pickle is in adnb's format {version}, but adnb {adnb.__version__} reads formats up to {FORMAT}; "
            "upgrade adnb to load it"
        )
    return _constructor(data[0])(*data[1:])


@cache
def _constructor(kind: str) -> Callable[..., Any]:
    if kind not in _CONSTRUCTORS:
        raise UnpicklingError(f"this pickle is damaged: adnb has no objects of the kind {kind!r}")
    constructor: Callable[..., Any] = resolve_name(_CONSTRUCTORS[kind])
    return constructor
