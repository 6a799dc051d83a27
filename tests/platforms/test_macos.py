"""What adnb does on macOS, with stand-ins for the system."""

import os
import sys
import tempfile
from collections import Counter

import pytest

import adnb
from adnb.incremental import loading
from adnb.toolchain import machine

AVX = "SSE2 SSE3 SSSE3 CX16 SSE4.1 SSE4.2 POPCNT XSAVE AVX1.0 F16C"
AVX2 = {"features": f"{AVX} FMA MOVBE", "extfeatures": "LAHF LZCNT", "leaf7_features": "BMI1 AVX2 BMI2"}
AVX512 = AVX2 | {"leaf7_features": "BMI1 AVX2 BMI2 AVX512F AVX512DQ AVX512CD AVX512BW AVX512VL"}


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="these are x86 CPUs")
@pytest.mark.parametrize(
    ("answers", "width"), [({}, 16), ({"features": AVX, "extfeatures": "LAHF"}, 16), (AVX2, 32), (AVX512, 64)]
)
def test_an_intel_mac_gets_its_widest_vectors(monkeypatch, answers, width):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(machine, "_sysctl", lambda name: answers.get(name.removeprefix("machdep.cpu."), ""))
    found = machine._machine.__wrapped__("native", machine._cpu_description.__wrapped__())
    assert (found.target.vector_bytes, found.missing) == (width, ())


@pytest.fixture
def kept(monkeypatch, tmp_path):
    """The folder of the copies that are kept."""
    monkeypatch.setattr(loading, "_KEEPS_COPIES", True)
    monkeypatch.setattr(loading, "_loads", Counter())
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / f"adnb-{os.getuid()}"


def copy_of(code):
    with loading._private_copy(code) as path, open(path, "rb") as file:
        assert file.read() == code
        return path, os.fstat(file.fileno()).st_ino


def test_each_process_loads_the_same_files_and_none_twice(kept):
    first = [copy_of(b"code"), copy_of(b"code"), copy_of(b"other")]
    loading._loads.clear()
    assert [copy_of(b"code"), copy_of(b"code"), copy_of(b"other")] == first
    assert len(set(first)) == len(list(kept.iterdir())) == 3


def test_a_damaged_copy_is_replaced_and_repeated_loads_do_not_fill_the_disk(kept):
    os.truncate(copy_of(b"code")[0], 2)
    loading._loads.clear()
    assert len({copy_of(b"code")[0] for _ in range(20)}) == 20
    assert len(list(kept.iterdir())) == loading._MOST_KEPT_COPIES


@pytest.mark.parametrize("kind", ["open", "link"])
def test_a_folder_that_is_not_private_is_not_used(kept, tmp_path, kind):
    if kind == "open":
        kept.mkdir()
        kept.chmod(0o777)
    else:
        (tmp_path / "elsewhere").mkdir(0o700)
        kept.symlink_to(tmp_path / "elsewhere")
    copy_of(b"code")
    assert not list(kept.iterdir())


def test_a_kept_copy_runs(kept):
    assert adnb.compile("def f(x: float) -> float:\n    return 3 * x").f(1.0) == 3
    assert list(kept.iterdir())
