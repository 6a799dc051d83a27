"""`adnb run`, for one notebook."""

import json
import os
import shlex
import signal
import sys
from pathlib import Path

import nbformat
import pytest

from tests.batch.books import HANG, LOAD, SQUARE, gone, hanging, printed, started, strict_json, until, write


def test_a_second_run_compiles_nothing(run, scratch):
    write("book.ipynb", LOAD, SQUARE, "print(d_f(x, None, 1.0))", parameters="x = 1.0")
    before = Path("book.ipynb").read_bytes()
    assert run("book.ipynb").last == "1 compiled, 0 cached"
    again = run("book.ipynb -p x -2.5e-1 -o new/again.ipynb --require-cached")
    assert (again.out, again.err) == ("wrote new/again.ipynb\n0 compiled, 1 cached\n", "")
    assert (printed("book.out.ipynb"), printed("new/again.ipynb")) == ("2.0", "-0.5")
    assert Path("book.ipynb").read_bytes() == before and not os.listdir(scratch)

    write("book.ipynb", LOAD, SQUARE.replace("x * x", "x * x * x"))
    refused = run("book.ipynb --require-cached", status=1)
    assert "cell [2]" in refused.err and "is not in the cache (the code of `f` changed)" in refused.err
    assert refused.last == "0 compiled, 0 cached"


def test_other_processes_are_counted_and_refused_though_their_errors_are_caught(run):
    write("inner.ipynb", LOAD, SQUARE.replace("x * x", "-x"))
    workers = """
from joblib import Parallel, delayed
try:
    print(Parallel(2)(delayed(f)(x) for x in (1.0, 2.0, 3.0)))
except Exception as error:
    print(type(error).__name__)
"""
    write("book.ipynb", LOAD, SQUARE.removesuffix("d_f = rev_diff(f)"), workers)
    assert "`f` is not in the cache" in run("book.ipynb --require-cached", status=1).err
    assert printed("book.out.ipynb") == "ToolchainError"
    assert run("book.ipynb").last == "1 compiled, 0 cached" and printed("book.out.ipynb") == "[1.0, 4.0, 9.0]"

    write("outer.ipynb", "!adnb run inner.ipynb")
    assert "`rev_diff(f)` is not in the cache" in run("outer.ipynb --require-cached", status=1).err


def test_it_runs_in_our_environment_and_the_notebooks_folder_whatever_the_file_is_like(run, tmp_path, monkeypatch):
    elsewhere = tmp_path / "jupyter/kernels/python3"
    elsewhere.mkdir(parents=True)
    (elsewhere / "kernel.json").write_text(json.dumps({"argv": ["false"], "display_name": "", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    monkeypatch.setenv("ADNB_CACHE_DIR", "relative")
    book = Path("my books/{a} b.ipynb")
    write(
        book,
        "import os, sys\nprint(sys.executable, os.getcwd(), os.environ['ADNB_CACHE_DIR'], sep='\\n')",
        ("1 / 0", "raises-exception"),
        "print([a, b, c, d, e])\nleft_open = open('result', 'w')\nleft_open.write('flushed')",
        "sys.exit(0)",
        "print('not reached')",
        parameters="%pwd\na, b = dict(k=1), 2\nc: float = 0.0\nd = e = None",
        kernelspec={"name": "conda-env-gone", "display_name": "Gone"},
    )
    book.write_bytes(b"\xef\xbb\xbf" + book.read_bytes().replace(b"\n", b"\r\n"))
    text = "\"; print('é\\n') #"
    run(f"'{book}' -o {{out}}/ -p a True -p b 3 -p c -inf -p d None -p e {shlex.quote(text)}")
    *places, values = printed("{out}/{a} b.out.ipynb").splitlines()
    assert places == [sys.executable, str(tmp_path / "my books"), str(tmp_path / "relative")]
    assert values == str([True, 3, float("-inf"), None, text])
    assert Path("my books/result").read_text() == "flushed"


def test_a_failure_names_its_cell_and_keeps_what_came_before(run):
    write("book.ipynb", "print('before')", "", "print('within')\n{}['key']", "print('after')")
    failed = run("book.ipynb", status=1)
    assert "----> 2 {}['key']" in failed.err and "\x1b" not in failed.err
    assert failed.err.endswith("adnb: book.ipynb failed in cell [2]: KeyError: 'key'\n")
    assert printed("book.out.ipynb") == "before\nwithin" and failed.last == "0 compiled, 0 cached"


def test_a_kernel_that_cannot_start_says_why(run):
    Path("ipykernel_launcher.py").write_text("raise SystemExit('a broken install')")
    write("book.ipynb", "print(1)")
    failed = run(f"book.ipynb -o {os.devnull}", status=1)
    assert failed.err == "a broken install\n\nadnb: book.ipynb failed before the first cell: the kernel died\n"
    assert Path(os.devnull).is_char_device()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_the_output_so_far_and_no_process(number, scratch):
    write("book.ipynb", "print('before')", HANG)
    with started("adnb", "run", "book.ipynb") as command:
        kernel, child, _ = hanging()
        until(lambda: printed("book.out.ipynb"))
        command.send_signal(number)
        assert command.wait(120) == (-number if number == signal.SIGKILL else 130)
    until(lambda: gone(kernel, child) and not os.listdir(scratch))
    assert printed("book.out.ipynb") == "before"


def test_a_cell_that_catches_its_interrupt_was_still_cut_short(run):
    source = (
        "import os, time\ntry:\n    os.kill(os.getppid(), 2)\n    time.sleep(600)\nexcept KeyboardInterrupt:\n    pass"
    )
    write("book.ipynb", source)
    assert run("book.ipynb", status=130).err == "adnb: book.ipynb interrupted in cell [1]\n"
    assert strict_json("book.out.ipynb")["metadata"]["papermill"]["exception"]


@pytest.mark.parametrize(
    "output", ["book.ipynb", "soft.ipynb", "hard.ipynb", "here/book.ipynb", "missing/../book.ipynb", "."]
)
def test_the_input_is_never_overwritten(run, output):
    write("book.ipynb", "print(1)")
    before = Path("book.ipynb").read_bytes()
    for link in ("soft.ipynb", "book.out.ipynb"):
        os.symlink("book.ipynb", link)
    os.link("book.ipynb", "hard.ipynb")
    os.symlink(".", "here")
    assert "is the notebook itself" in run(f"book.ipynb -o {output}", status=1).err
    assert Path("book.ipynb").read_bytes() == before


def test_an_output_replaces_only_an_empty_file_or_an_unedited_output(run):
    write("book.ipynb", "print(x)", parameters="x = 0")
    Path("out.ipynb").touch()
    run("book.ipynb -p x 1 -o out.ipynb")
    opened = nbformat.read("out.ipynb", 4)
    opened.cells.append(nbformat.v4.new_code_cell())
    nbformat.write(opened, "out.ipynb")
    run("book.ipynb -p x 2 -o out.ipynb")
    assert printed("out.ipynb") == "2"

    opened.cells[-1].source = "my_analysis()"
    nbformat.write(opened, "edited.ipynb")
    write("other.ipynb", "print('mine')")
    Path("data.csv").write_text("1,2\n")
    for path in map(Path, ("edited.ipynb", "other.ipynb", "data.csv")):
        before = path.read_bytes()
        [message] = run(f"book.ipynb -o {path}", status=1).err.splitlines()
        assert f"{path} is not from `adnb run`, or has been edited" in message and path.read_bytes() == before


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("missing.ipynb", "missing.ipynb: No such file"),
        (".", "Is a directory"),
        ("cut.ipynb", "cut.ipynb is not a valid notebook: Expecting value: line 1"),
        ("other.ipynb", "other.ipynb is not a valid notebook"),
        ("book.ipynb -p rat 1", "unknown parameter `rat`: book.ipynb takes rate, steps"),
        ("book.ipynb --grid rat=1,2 -o out", "unknown parameter `rat`"),
        ("--grid rate=1,2 step=3 book.ipynb -o out", "unknown parameter `step`: book.ipynb takes"),
        ("-o out --grid rate=1,2 book.ipynb --grid step=3", "unknown parameter `step`: book.ipynb takes"),
        ("--grid rate=1,2 n=2.ipynb -o out", "n=2.ipynb has no code cell"),
        ("--grid rate=1,2 missing.ipynb -o out", "missing.ipynb: No such file"),
        ("--grid rate book.ipynb -o out", "takes NAME=A,B,C"),
        ("plain.ipynb -p rate 1", "no code cell with the tag `parameters`"),
        ("twice.ipynb -p rate 1", "twice.ipynb has 2 cells with the tag `parameters`"),
        ("book.ipynb -p rate 1 --grid rate=1,2 -o out", "`rate` is given twice"),
        ("book.ipynb --grid rate -o out", "takes NAME=A,B,C"),
        ("book.ipynb --grid rate=1,,2 -o out", "takes NAME=A,B,C"),
        ("book.ipynb --grid rate=1,2", "add -o DIR"),
        ("book.ipynb --grid rate=1,2 -o book.ipynb", "book.ipynb: File exists"),
        ("book.ipynb --resume", "--resume is for a sweep"),
        ("book.ipynb --cwd nowhere", "no such folder"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(run, line, words):
    write("book.ipynb", parameters="import math\nrate = 1\nsteps = 2")
    write("plain.ipynb", "rate = 1")
    write("n=2.ipynb", "rate = 1")
    write("twice.ipynb", ("rate = 3", "parameters"), parameters="rate = 2")
    Path("cut.ipynb").write_text('{"cells": [')
    Path("other.ipynb").write_text('{"cells": [3]}')
    before = sorted(os.listdir())
    [message] = run(line, status=1).err.splitlines()
    assert words in message and sorted(os.listdir()) == before


@pytest.mark.parametrize(
    ("line", "words"), [("", "required: NB"), ("--grid a=1,2", "required: NB"), ("--grid book.ipynb", "needs NAME=")]
)
def test_a_missing_notebook_or_axis_is_a_usage_error(run, capfd, line, words):
    with pytest.raises(SystemExit, match="2"):
        run(line)
    assert words in capfd.readouterr().err


@pytest.mark.parametrize("package", ["papermill", "distributed"])
def test_without_the_extra_it_says_how_to_install_it(run, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    [message] = run("book.ipynb --grid a=1 -o out", status=1).err.splitlines()
    assert package in message and 'pip install ".[batch]"' in message
