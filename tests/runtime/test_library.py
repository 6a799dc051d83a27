import gc
import os
import subprocess
import sys
import weakref

import numpy as np
import pytest

from adnb.runtime.caller import Caller
from tests.runtime import handwritten


def is_loaded(path):
    with open("/proc/self/maps") as maps:
        return path in maps.read()


@pytest.mark.parametrize("content", [None, b"", b"not machine code" * 100])
def test_a_file_that_cannot_be_loaded(tmp_path, content):
    if content is not None:
        (tmp_path / "bad.so").write_bytes(content)
    with pytest.raises(OSError, match="bad.so"):
        handwritten.load(str(tmp_path / "bad.so"))


@pytest.mark.skipif(not os.path.exists("/proc/self/maps"), reason="reads the mappings from /proc")
def test_callees_stay_loaded_as_long_as_their_callers_even_in_a_cycle(tmp_path):
    paths = [handwritten.build(entry, tmp_path) for entry in ("relay", "tape")]
    relay, tape = map(handwritten.load, paths)
    relay.link([tape])
    tape.link([relay])
    function = Caller(handwritten.Fixed(relay))
    del relay, tape
    gc.collect()
    assert function(0, 5, np.zeros(1)) == 10
    del function
    gc.collect()
    assert not any(map(is_loaded, paths))


def test_a_caller_asks_nothing_until_it_is_called_and_again_after_forgetting(tmp_path):
    binding = handwritten.Fixed(None)
    function = Caller(binding)
    binding.code = handwritten.load(handwritten.build("tape", tmp_path))
    assert function(0, 5, np.zeros(1)) == 10
    old = weakref.ref(binding.code)
    binding.code = handwritten.load(handwritten.build("budget", tmp_path))
    assert function(0, 5, np.zeros(1)) == 10
    function.forget()
    assert old() is None
    assert function(0, 5, np.zeros(1)) > 10


def test_importing_the_runtime_is_light():
    heavy = {"cffi", "numpy.ma", "numpy.typing", "adnb.compiler.ir", "IPython"}
    script = f"import sys, adnb.runtime.caller; print(sorted({heavy} & set(sys.modules)))"
    root = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True) == "[]\n"
