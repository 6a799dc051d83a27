"""Pickles of every format still load, and new ones name nothing internal.

make_samples.py writes samples/format_N. Each test of a sample starts a process that has not imported adnb.
"""

import io
import pickle
import re
import shutil
import sys
from pathlib import Path

import cloudpickle
import pytest

import adnb
from adnb.language.pickling import FORMAT
from tests.incremental.notebook import ROOT, Notebook, run_python
from tests.stored import make_samples

SAMPLES = Path(__file__).with_name("samples")
FORMATS = range(1, FORMAT + 1)


def check_samples(folder, *names, root=ROOT):
    """Loads each sample, and then a copy of what was loaded, and has expectations.py check both."""
    code = f"""
        import pickle, runpy, sys
        sys.path.insert(0, {str(root)!r})
        assert "adnb" not in sys.modules
        for name in {names!r}:
            with open({str(folder)!r} + f"/{{name}}.pickle", "rb") as file:
                found = pickle.load(file)
            import adnb, cloudpickle
            assert adnb.__file__.startswith({str(root)!r})
            check = runpy.run_path({str(SAMPLES.with_name("expectations.py"))!r})["CHECKS"][name]
            check(found)
            check(pickle.loads(cloudpickle.dumps(found)))
    """
    run_python(code)


def test_a_fitted_model():
    check_samples(SAMPLES, "fit")


def test_the_labels_of_every_variant_in_a_report_of_format_1():
    check_samples(SAMPLES / "format_1", "rare")


@pytest.mark.parametrize("name", ["protocol_0", "protocol_5", "cloudpickle", "torch", "jax", "subclass", "unflatten"])
@pytest.mark.parametrize("format", FORMATS)
def test_every_kind_of_every_format(format, name):
    if (format, name) == (1, "unflatten") and sys.version_info[:2] != (3, 11):
        pytest.skip("it holds the bytecode of Python 3.11")
    check_samples(SAMPLES / f"format_{format}", name)


def test_format_1_survives_moves_of_the_modules_that_it_names(tmp_path):
    """Folders are renamed, and a module stays but loses a class, as an editor would do it throughout the source."""
    package = tmp_path / "adnb"
    shutil.copytree(ROOT / "adnb", package, ignore=shutil.ignore_patterns("__pycache__"))
    moves = {"language": "model", "interop": "bridges", "runtime/structs.py": "runtime/records.py"}
    for old, new in moves.items():
        (package / old).rename(package / new)
    for path in package.rglob("*.py"):
        text = path.read_text().replace("class _Annotation", "class _TypeName").replace("_Annotation(", "_TypeName(")
        for old, new in (("language", "model"), ("interop", "bridges"), ("runtime.structs", "runtime.records")):
            text = text.replace(f"adnb.{old}", f"adnb.{new}")
            if path == package / "__init__.py":
                text = re.sub(rf'"{old}([\w.]*)":', rf'"{new}\1":', text)
        path.write_text(text)
    # An upgrade in place leaves such folders behind.
    (package / "language" / "__pycache__").mkdir(parents=True)
    check_samples(SAMPLES / "format_1", "protocol_0", "protocol_5", "rare", "jax", "subclass", root=tmp_path)


def names_in(data):
    """The globals of adnb's that loading a pickle looks up."""
    found = set()

    class Recording(pickle.Unpickler):
        def find_class(self, module, name):
            if module.partition(".")[0] == "adnb":
                found.add(f"{module}.{name}")
            return super().find_class(module, name)

    Recording(io.BytesIO(data)).load()
    return found


@pytest.mark.parametrize("pickler", [pickle, cloudpickle])
def test_new_pickles_name_only_the_entry_point_and_public_names(pickler):
    m = make_samples.module()
    objects = make_samples.objects(m) | make_samples.wrappers(m) | {"unflatten": adnb.flatten(m.Vec())[1]}
    public = {name: objects.pop(name) for name in ("public", "partial", "errors")}
    assert names_in(pickler.dumps(objects)) == {"adnb._unpickle"}
    assert names_in(pickler.dumps(public)) == {f"adnb.{name}" for name in ("_unpickle", *adnb.__all__)}
    assert names_in(cloudpickle.dumps(make_samples.subclass(m))) == {"adnb._unpickle", "adnb.StructClass"}


def test_an_object_of_format_1_is_saved_in_the_current_format():
    found = pickle.loads((SAMPLES / "fit.pickle").read_bytes())
    assert names_in(pickle.dumps(found)) == {"adnb._unpickle"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((FORMAT + 1, {"any": "shape"}), f"format {FORMAT + 1}, but .* up to {FORMAT}; upgrade adnb"),
        ((FORMAT, "tensor"), "damaged.*'tensor'"),
    ],
)
def test_what_cannot_be_read_is_refused(data, message):
    class Unknown:
        def __reduce__(self):
            return adnb._unpickle, data

    with pytest.raises(pickle.UnpicklingError, match=message):
        pickle.loads(pickle.dumps([Unknown()]))


def test_a_wrapper_of_a_broken_function_loads_and_fails_when_called():
    book = Notebook("def g(x: float) -> float:\n    return x\ndef f(x: float) -> float:\n    return g(x)")
    wrapper = adnb.to_jax(book.f)
    book.run("def g() -> float:\n    return 1.0")
    loaded = pickle.loads(pickle.dumps(wrapper))
    with pytest.raises(adnb.CompileError):
        loaded(1.0)


def test_the_import_hook_imports_nothing_and_invents_nothing():
    code = """
        import importlib.util, sys, adnb
        print([name for name in sys.modules if name.startswith("adnb.")])
        adnb.compile("def f(x: float) -> float: return x")
        print("adnb.api.pickle_format_1" in sys.modules)
        print(importlib.util.find_spec("adnb.missing"), hasattr(adnb.language.types, "missing"))
    """
    assert run_python(code) == "[]\nFalse\nNone False"
