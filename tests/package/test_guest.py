"""The package in someone else's process: signals, threads, forks, imports and progress.

A job that reads a FIFO lasts for just as long as a test wants, so none depends on speed.
"""

import os
import pty
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from jupyter_client.manager import start_new_kernel

import floatmill

THREADS = """
        import os, time, numpy, floatmill

        def threads():
            return len(os.listdir("/proc/self/task"))

        def settles_at(count):
            # The kernel may list a thread for a moment after it has been joined.
            return any(threads() == count or time.sleep(0.01) for _ in range(100))
"""


@pytest.fixture
def pipe():
    os.mkfifo("pipe")
    return "pipe"


def feed(pipe):
    with open(pipe, "w") as file:
        file.write("1\n2\n3\n")


def test_other_threads_run_during_a_job(pipe):
    # The job cannot end until this thread has had the interpreter to write to the pipe.
    writer = threading.Thread(target=feed, args=[pipe])
    writer.start()
    assert floatmill.stats(pipe, stats="sum")["sum"].tolist() == [6]
    writer.join()


def test_jobs_run_in_many_threads_at_once():
    def job(factor):
        array = floatmill.loadtxt("testdata/bearing/day1.csv", expr=f"x * {factor}")
        return array.max(), floatmill.stats("testdata/bearing", expr=f"x * {factor}")["max"][0]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(job, range(1, 13))) == [job(factor) for factor in range(1, 13)]


@pytest.mark.parametrize(
    "call",
    ["stats('pipe', output='out.csv')", "loadtxt('pipe')", "arrays('pipe').__next__()"],
)
def test_ctrl_c_raises_and_leaves_no_thread_and_no_file(python, pipe, call):
    program = f"""{THREADS}
        import signal, threading

        def interrupt():
            with open("pipe", "w"):
                os.kill(os.getpid(), signal.SIGINT)
                done.wait()

        signal.signal(signal.SIGINT, signal.default_int_handler)
        before, done = threads(), threading.Event()
        threading.Thread(target=interrupt, daemon=True).start()
        try:
            floatmill.{call}
        except KeyboardInterrupt:
            print(settles_at(before + 1), sorted(os.listdir()))
    """
    assert python(program) == "True ['pipe', 'testdata']\n"


def test_arrays_read_a_bounded_way_ahead_and_stop_when_dropped(python, write):
    write("a.txt", "1\n" * 100_000)
    program = f"""{THREADS}
        import json
        before = threads()
        files = floatmill.arrays(["a.txt"] * 2000, threads=2, report="report.json")
        next(files)
        time.sleep(1)
        is_running = threads() > before
        del files
        print(is_running, settles_at(before), json.load(open("report.json"))["files"]["ok"] < 20)
        left_running = floatmill.arrays(["a.txt"] * 2000)
        next(left_running)
    """
    assert python(program) == "True True True\n"


def test_a_forked_child_runs_jobs_and_lets_go_of_its_parents(python):
    program = """
        import os, floatmill
        expected = floatmill.stats("testdata/bearing")["mean"].tolist()
        files = floatmill.arrays(["testdata/bearing"] * 100)
        next(files)
        if os.fork() == 0:
            del files
            os._exit(floatmill.stats("testdata/bearing")["mean"].tolist() != expected)
        print(os.wait()[1], len(list(files)))
    """
    assert python(program) == "0 999\n"


def test_a_forked_child_is_refused_its_parents_opencl(python, opencl):
    program = """
        import multiprocessing, floatmill

        def job(engine):
            try:
                return floatmill.stats("testdata/bearing", expr="x * 2000", engine=engine).report
            except floatmill.Error as error:
                return error

        def in_child(engine):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                return pool.apply(job, [engine])

        print(in_child("opencl").rows_opencl, job("opencl").rows_opencl, in_child("auto").rows_cpu)
        print(in_child("opencl"))
    """
    counts, refusal = python(program).splitlines()
    assert counts == "10240 10240 10240" and "forked" in refusal and 'engine="cpu"' in refusal


def test_a_job_leaves_the_handlers_of_signals_alone(python, write):
    write("large.txt", "1.25\n" * 1_000_000)
    program = """
        import ctypes, faulthandler, signal, floatmill

        def handlers():
            # A `struct sigaction` starts with its handler.
            action, found = (ctypes.c_size_t * 32)(), []
            for number in range(1, 32):
                ctypes.CDLL(None).sigaction(number, None, action)
                found.append(action[0])
            return found

        faulthandler.enable()
        before = handlers()
        floatmill.stats("large.txt")
        print(handlers() == before)
        print(floatmill.stats("large.txt", io="mmap")["mean"], handlers() == before)
    """
    assert python(program) == "True\n[1.25] False\n"


def test_the_process_keeps_its_huge_pages(python):
    program = """
        def setting():
            return [line for line in open("/proc/self/status") if "THP" in line]

        before = setting()
        import floatmill
        floatmill.stats("testdata/bearing")
        print(setting() == before)
    """
    assert python(program) == "True\n"


def test_a_large_result_gives_its_memory_back(python, write):
    write("a.txt", "1234567\n" * 100_000)
    program = """
        import os, floatmill

        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        result = floatmill.read(["a.txt"] * 25)
        before, size = resident(), 24 * len(result)
        del result
        print(before - resident() > size / 2)
    """
    assert python(program) == "True\n"


def test_a_panic_is_an_ordinary_exception():
    # The package never asks an inspection for a table, and the library holds that to be impossible.
    with pytest.raises(RuntimeError, match="bug in floatmill.*no table"):
        floatmill._native.Job("inspect", []).table(["testdata"], print)
    assert floatmill.stats("testdata/bearing").report.files_ok == 10


def test_other_libraries_are_imported_only_when_they_are_asked_for(python):
    program = """
        import sys, floatmill
        repr(floatmill.stats("testdata/bearing"))
        print(sys.modules.keys() & {"numpy", "pandas", "polars", "pyarrow", "IPython"})
    """
    assert python(program) == "set()\n"


def test_a_terminal_shows_a_bar_and_is_cleared(pipe):
    terminal, its_end = pty.openpty()
    line = [sys.executable, "-c", "import floatmill; floatmill.stats('pipe')"]
    with subprocess.Popen(line, stderr=its_end) as child:
        os.close(its_end)
        shown = os.read(terminal, 4096)
        feed(pipe)
    shown += os.read(terminal, 1 << 16)
    os.close(terminal)
    assert child.returncode == 0 and b"0/1 files" in shown and shown.endswith(b"\r\x1b[K")


def test_a_notebook_shows_a_bar_and_then_the_table(pipe):
    manager, client = start_new_kernel(cwd=os.getcwd())
    shown = []

    def note(message):
        if "data" in message["content"]:
            if not shown:
                feed(pipe)
            shown.append(message["content"]["data"]["text/html"])

    try:
        cell = "import floatmill; floatmill.stats('pipe')"
        client.execute_interactive(cell, output_hook=note, timeout=60)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert shown[0].startswith("<progress") and shown[-2] == "" and "<th>mean</th>" in shown[-1]
