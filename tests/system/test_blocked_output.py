"""SIGTERM ends a job whose output nobody reads."""

import array
import ctypes
import fcntl
import os
import signal
import termios
import time

import pytest

from events import events
from harness import BUILD, WMSTREAM, json_lines, read_bytes

COUNT = 20_000
# ThreadSanitizer runs no handler on a thread that waits in open() or write(). A test can signal the other threads, but
# not redirect the alarm that ends a job whose standard error is blocked.
DEFERS_SIGNALS = b"SANITIZE:STRING=thread" in read_bytes(BUILD / "CMakeCache.txt")


def is_nearly_full(pipe):
    queued = array.array("i", [0])
    fcntl.ioctl(pipe, termios.FIONREAD, queued)
    return queued[0] > fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ) // 2


def terminate(process):
    process.popen.send_signal(signal.SIGTERM)
    if DEFERS_SIGNALS:
        for thread in os.listdir(f"/proc/{process.pid}/task"):
            ctypes.CDLL(None).tgkill(process.pid, int(thread), signal.SIGTERM)


def test_a_blocked_job_ends_on_whole_lines_and_the_next_run_writes_the_rest(work):
    """The jobs run side by side, since each waits ten seconds for its reader."""
    blocked = []
    for kind in ("stdout", "fifo") if DEFERS_SIGNALS else ("stdout", "stderr", "fifo"):
        work.write(f"{kind}/input.jsonl", events(0, COUNT))
        os.mkfifo(work / kind / "pipe")
        reading = os.open(work / kind / "pipe", os.O_RDONLY | os.O_NONBLOCK)
        job = work.job(kind, output={"type": "file", "path": "pipe"} if kind == "fifo" else {"type": kind})
        with open(work / kind / "pipe", "wb") as writing:
            process = job.start("--quiet", **({} if kind == "fifo" else {kind: writing}))
        blocked.append((job, process, reading))

    work.write("unopened/input.jsonl", events(0, 1))
    os.mkfifo(work / "unopened/pipe")
    unopened_job = work.job("unopened", output={"type": "file", "path": "pipe"})
    unopened = unopened_job.start()
    unopened.wait_until(unopened_job.checkpoint_ids)

    (work / "tmp").mkdir()
    unread, writing = os.pipe()
    flags = ["--time", "ts", "stdout/input.jsonl"]
    temporary = work.spawn(WMSTREAM, "run", *flags, stdout=writing, env={"TMPDIR": str(work / "tmp")})
    os.close(writing)

    for _, process, reading in [*blocked, (None, temporary, unread)]:
        process.wait_until(lambda reading=reading: is_nearly_full(reading), "the pipe to fill")
    for process in work.processes:
        terminate(process)

    assert "is not being read" in unopened.wait(1).stderr
    assert "standard output is not being read" in temporary.wait(1).stderr
    assert list((work / "tmp").iterdir()) == []
    os.close(unread)
    for job, process, reading in blocked:
        process.wait(1)
        with open(reading, "rb") as pipe:
            first = pipe.read()
        assert first.endswith(b"\n")
        drain = work.spawn("cat", job.directory / "pipe") if job.directory.name == "fifo" else None
        again = job.run("--quiet")
        second = drain.wait().stdout if drain else again.stdout + again.stderr
        assert {row["n"] for row in json_lines(first) + json_lines(second)} == set(range(COUNT))


@pytest.mark.slow
def test_a_slow_reader_is_waited_for_only_if_no_later_run_could_write_the_lines(work):
    work.write("input.jsonl", [event | {"padding": "x" * 200} for event in events(0, 3000)])
    pipes = [os.pipe(), os.pipe()]
    durable = work.job(output={"type": "stdout"}).start(stdout=pipes[0][1])
    temporary = work.spawn(WMSTREAM, "run", "--time", "ts", "input.jsonl", stdout=pipes[1][1])
    for process, (reading, writing) in zip((durable, temporary), pipes, strict=True):
        os.close(writing)
        process.wait_until(lambda reading=reading: is_nearly_full(reading), "the pipe to fill")
        process.popen.send_signal(signal.SIGTERM)
    with open(pipes[0][0], "rb", 0) as first, open(pipes[1][0], "rb", 0) as second:
        while durable.running:
            first.read(4096), second.read(4096)
            time.sleep(0.5)
        time.sleep(1)
        second.readall()
    durable.wait(1)
    temporary.wait(0)
