"""The C compiler: missing, failing, slow, interrupted, and several at once."""

import dataclasses
import os
import shutil
import signal
import threading
import time

import pytest

import adnb
from adnb.incremental import passes, progress
from tests.incremental.notebook import counting_compiler, fork, run_python, script, statuses

pytestmark = pytest.mark.usefixtures("cache")

SOURCE = "def f(x: float) -> float:\n    return exp(x) * x\ng = grad(f)"
ANSWERS_VERSION = '[ "$1" = --version ] && exec cc --version\n'


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("variable", [("CC", "/no/such/cc"), ("CC", "false"), ("PATH", "/nowhere")])
def test_a_hit_needs_no_compiler_and_a_miss_says_how_to_get_one(monkeypatch, variable):
    monkeypatch.delenv("CC", raising=False)
    adnb.compile(SOURCE)
    monkeypatch.setenv(*variable)
    module = adnb.compile(SOURCE)
    assert module.g(0.0) == 1 and statuses(module) == ["cached"]
    with pytest.raises(adnb.ToolchainError, match="apt install gcc"):
        module.f(0.0)


def test_a_failing_compiler_is_quoted_and_its_failure_is_not_remembered(monkeypatch):
    module = adnb.compile("def f(x: float) -> float:\n    return x")
    with monkeypatch.context() as patch, pytest.raises(adnb.ToolchainError, match="no-such-flag"):
        patch.setenv("ADNB_CFLAGS", "--no-such-flag")
        module.f(1.0)
    assert module.f(1.0) == 1


@pytest.mark.parametrize("body", ["exit 0", 'while [ "$1" != -o ]; do shift; done; echo junk > "$2"'])
def test_a_compiler_that_makes_no_library_does_not_poison_the_cache(monkeypatch, tmp_path, body):
    with monkeypatch.context() as patch, pytest.raises(adnb.ToolchainError):
        patch.setenv("CC", script(tmp_path / "cc", ANSWERS_VERSION + body))
        adnb.compile(SOURCE).g(0.0)
    assert adnb.compile(SOURCE).g(0.0) == 1


def test_a_bad_target_lists_the_good_ones(monkeypatch):
    monkeypatch.setenv("ADNB_TARGET", "pentium")
    with pytest.raises(adnb.ToolchainError, match="ADNB_TARGET.*native"):
        adnb.compile(SOURCE)


@pytest.mark.parametrize(("compiler", "flags"), [("gcc", ""), ("clang", ""), ("gcc", "-fsanitize=undefined")])
def test_compilers_and_flags(monkeypatch, compiler, flags):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    monkeypatch.setenv("CC", compiler)
    monkeypatch.setenv("ADNB_CFLAGS", flags)
    assert adnb.compile(SOURCE).g(0.0) == 1


def test_our_own_bug_is_an_internal_error(monkeypatch):
    def fail(*_):
        raise KeyError("oops")

    module = adnb.compile(SOURCE)
    with monkeypatch.context() as patch, pytest.raises(adnb.InternalError, match="compiling f: KeyError"):
        patch.setattr(passes._Memos, "compiler", fail)
        module.f(0.0)
    assert module.f(0.0) == 0


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_c_that_is_rejected_is_our_bug_unless_the_users_flags_may_be_to_blame(monkeypatch, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    translate = passes.Passes.translate
    monkeypatch.setenv("CC", compiler)
    monkeypatch.setattr(
        passes.Passes, "translate", lambda *given: dataclasses.replace(translate(*given), ties="int x = oops;")
    )
    with pytest.raises(adnb.InternalError, match="(?s)rejected.*oops.*bug in adnb"):
        adnb.compile(SOURCE)
    monkeypatch.setenv("ADNB_CFLAGS", "-std=c89")
    with pytest.raises(adnb.ToolchainError):
        adnb.compile(SOURCE)


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="reads /proc")
@pytest.mark.parametrize("error", [KeyboardInterrupt, adnb.InternalError])
def test_a_failure_in_the_passes_leaves_no_process_file_or_descriptor(monkeypatch, tmp_path, error):
    started, scratch = tmp_path / "started", tmp_path / "scratch"
    scratch.mkdir()

    def fail(*_):
        wait_for(lambda: started.exists() and started.read_text())
        raise error

    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    monkeypatch.setenv("CC", script(tmp_path / "cc", f'{ANSWERS_VERSION}echo $$ >> {started}\nexec cc "$@"'))
    monkeypatch.setattr(passes.Passes, "translate", fail)
    descriptors = set(os.listdir("/proc/self/fd"))
    with pytest.raises(error):
        adnb.compile(SOURCE)
    assert set(os.listdir("/proc/self/fd")) <= descriptors and not list(scratch.iterdir())
    assert not any(os.path.exists(f"/proc/{process}") for process in started.read_text().split())


def test_a_wrapper_that_reads_all_its_input_does_not_hang_the_link(monkeypatch, tmp_path):
    monkeypatch.setenv(
        "CC", script(tmp_path / "cc", f'{ANSWERS_VERSION}timeout 20 cat > $TMPDIR/$$ && exec cc "$@" < $TMPDIR/$$')
    )
    assert adnb.compile(SOURCE).g(0.0) == 1


def test_a_forked_child_that_exits_leaves_a_build_alone():
    code = f"""
        import os, sys, threading, adnb
        from adnb.incremental.passes import Passes
        translate, started, go = Passes.translate, threading.Event(), threading.Event()
        Passes.translate = lambda *given: (started.set(), go.wait(), translate(*given))[-1]
        thread = threading.Thread(target=lambda: print(adnb.compile({SOURCE!r}).g(0.0)))
        thread.start()
        started.wait()
        if not (child := os.fork()):
            sys.exit()
        os.waitpid(child, 0)
        go.set()
        thread.join()
    """
    assert run_python(code) == "1.0"


def test_independent_artefacts_compile_side_by_side(monkeypatch, tmp_path):
    # Each compiler waits until one has started for the other artefact, which has another folder.
    meeting = tmp_path / "meeting"
    meeting.mkdir()
    meet = f"""
        touch {meeting}/$(basename $TMPDIR)
        for _ in $(seq 3000); do [ $(ls {meeting} | wc -l) = 2 ] && exec cc "$@"; sleep 0.01; done
        exit 1
    """
    monkeypatch.setenv("CC", script(tmp_path / "waiting-cc", ANSWERS_VERSION + meet))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    assert statuses(adnb.compile(SOURCE + "\nh = value_and_grad(f)")) == ["compiled"] * 2


def test_an_interrupt_stops_the_compiler_and_leaves_nothing(monkeypatch, tmp_path):
    started, scratch = tmp_path / "started", tmp_path / "scratch"
    scratch.mkdir()
    module = adnb.compile("def f(x: float) -> float:\n    return x")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("tempfile.tempdir", str(scratch))
        patch.setenv("CC", script(tmp_path / "cc", f"{ANSWERS_VERSION}echo $$ > {started}\nexec sleep 100"))
        main = threading.get_ident()

        def interrupt():
            wait_for(lambda: started.exists() and started.read_text())
            signal.pthread_kill(main, signal.SIGINT)

        threading.Thread(target=interrupt).start()
        module.f(1.0)
    with pytest.raises(ProcessLookupError):
        os.kill(int(started.read_text()), 0)
    assert not list(scratch.iterdir()) and module.f(1.0) == 1


def test_a_long_build_shows_a_line_and_removes_it(monkeypatch, tmp_path):
    shown, seen = [], tmp_path / "seen"
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(progress.Progress, "open_line", lambda: lambda text: (shown.append(text), seen.touch()))
    slow = f'{ANSWERS_VERSION}until [ -e {seen} ]; do sleep 0.01; done\nexec cc "$@"'
    monkeypatch.setenv("CC", script(tmp_path / "slow-cc", slow))
    adnb.compile(SOURCE)
    assert shown[0].startswith("adnb: ") and shown[-1] == ""


def test_threads_that_want_the_same_function_compile_it_once(monkeypatch, tmp_path):
    path, compiles = counting_compiler(tmp_path)
    monkeypatch.setenv("CC", path)
    module, results = adnb.compile("def f(x: float) -> float:\n    return 2 * x"), []
    threads = [threading.Thread(target=lambda: results.append(module.f(1.0))) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [2] * 6 and compiles() == 1


def test_a_child_forked_during_another_threads_build_can_build(monkeypatch, tmp_path):
    started, go = tmp_path / "started", tmp_path / "go"
    slow = f'{ANSWERS_VERSION}touch {started}\nuntil [ -e {go} ]; do sleep 0.01; done\nexec cc "$@"'
    monkeypatch.setenv("CC", script(tmp_path / "slow-cc", slow))
    module = adnb.compile("def f(x: float) -> float:\n    return 2 * x")
    thread = threading.Thread(target=module.f, args=(1.0,))
    thread.start()
    wait_for(started.exists)
    child = fork.Process(target=module.f, args=(1.0,))
    child.start()
    go.touch()
    thread.join(), child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize(("library", "words"), [("m", "undefined symbol: absent"), ("absent", "-labsent")])
def test_an_extern_that_does_not_exist(library, words):
    module = adnb.compile(f'@extern("{library}")\ndef absent(x: float) -> float: ...')
    with pytest.raises(adnb.ToolchainError, match=words):
        module.absent(1.0)
