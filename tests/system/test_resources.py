"""What a job takes of the disk and the processor while it runs, or waits."""

import ctypes
import os
import re
import struct
import time
from pathlib import Path

import pytest

from events import START_MS, await_count, events, numbers
from harness import free_port, read_bytes

MIB = 2**20
SEGMENT_BYTES = 4 * MIB
AHEAD = [event | {"ts": 9_000_000_000_000} for event in events(0, 1000)]


def ahead_and_busy(work, records, limit):
    """A followed file whose events are centuries ahead of a generator's, which are 1 KB each and filtered out."""
    work.write("input.jsonl", AHEAD)
    fields = {"ts": "now()", "padding": f"choice({'x' * 1000})"}
    return work.job(
        source=[
            {"type": "file", "path": "input.jsonl", "at_end": "follow"},
            {"type": "generator", "count": records, "fields": fields, "at_end": "follow"},
        ],
        where="n is not null",
        state={"dir": "state", "journal_limit": limit, "memory": "4MiB", "checkpoint_interval": "50ms"},
    )


def kill_once_read(job, records):
    process = job.start("--set", f"source[1].count={records}")
    process.wait_until(lambda: job.has_checkpointed(records), poll_s=0.05)
    process.kill()


def finish(job):
    job.change(source=[source | {"at_end": "finish"} for source in job.settings["source"]]).run()


def test_a_partition_that_is_far_ahead_does_not_keep_the_journal_from_being_trimmed(work):
    job = ahead_and_busy(work, 30_000, 4 * MIB)
    for records in (15_000, 30_000):
        kill_once_read(job, records)
        assert sum(path.stat().st_size for path in job.state.glob("journal/*")) <= 4 * MIB + 2 * SEGMENT_BYTES
    finish(job)
    assert numbers(job) == list(range(len(AHEAD)))


def test_records_that_were_journalled_again_are_replayed_once(work):
    job = ahead_and_busy(work, 2500, 4 * MIB)
    kill_once_read(job, 2500)
    assert b"".join(read_bytes(path) for path in job.state.glob("journal/*")).count(b'"n": 7}') > 1
    job.wmctl("rewind", 0)
    finish(job)
    assert numbers(job) == list(range(len(AHEAD)))
    assert job.counters()["read"] == len(AHEAD) + 2500


def effort(process):
    """The seconds of processor time that it has had, and how often it has gone to sleep."""
    tasks = list(Path(f"/proc/{process.pid}/task").iterdir())
    ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    sleeps = (re.search(rb"\nvoluntary_ctxt_switches:\s*(\d+)", read_bytes(task / "status")) for task in tasks)
    return sum(map(int, ticks)) / 100, sum(int(match[1]) for match in sleeps if match)


@pytest.mark.parametrize("clock", [{"field": "ts", "format": "ms"}, {"type": "arrival"}], ids=["event", "arrival"])
def test_a_job_with_nothing_to_read_sleeps(work, clock):
    """A loop that spins takes a core or wakes each millisecond. A busy machine can only lower both figures."""
    work.write("input.jsonl", [{"ts": START_MS}])
    job = work.job(
        source=[
            {"type": "file", "path": "input.jsonl", "at_end": "follow"},
            {"type": "listen", "port": free_port()},
            {"type": "http", "port": free_port()},
            {"type": "stdin", "at_end": "follow"},
        ],
        time=clock,
        watermark={"quiet": "10ms", "interval": "200ms", "max_jump": "1d"},
        window={"size": "1d", "early": "1s"},
        state={"dir": "state", "checkpoint_interval": "never"},
    )
    process = job.start()
    process.wait_until(job.rows, "an early row")
    start, before = time.monotonic(), effort(process)
    time.sleep(0.5)
    after, elapsed = effort(process), time.monotonic() - start
    assert after[0] - before[0] < 0.25 * elapsed
    assert after[1] - before[1] < 250 * elapsed


def count_listings(directory, seconds):
    libc, in_close_nowrite, in_open = ctypes.CDLL(None), 0x10, 0x20
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as notices:
        assert libc.inotify_add_watch(notices.fileno(), bytes(directory), in_open | in_close_nowrite) >= 0
        time.sleep(seconds)
        masks = [mask for _, mask, _, _ in struct.iter_unpack("iIII", notices.read(65536) or b"")]
    return sum(mask == 0x40000000 | in_open for mask in masks)


def test_a_followed_glob_of_thousands_of_files_rests_between_looks(work):
    for number in range(3000):
        work.write(f"in/{number}.jsonl", "")
    job = work.job(source={"type": "file", "path": "in/*.jsonl", "at_end": "follow"})
    process = job.start()
    for count in (1, 2):
        work.append(f"in/{count}.jsonl", events(count, count + 1))
        await_count(process, job, count)
    start, looks = time.monotonic(), count_listings(work / "in", seconds=0.8)
    assert looks <= 2 + 3 * (time.monotonic() - start)


def test_a_source_held_back_by_a_full_journal_goes_on_when_the_checkpoint_lands(work):
    fields = {"ts": "now()", "padding": f"choice({'x' * 1000})"}
    job = work.job(
        source={"type": "generator", "count": 30_000, "fields": fields},
        window={"size": "1d"},
        state={"dir": "state", "journal_limit": "4KiB", "checkpoint_interval": "never"},
    )
    job.run()
    assert sum(row["count"] for row in job.rows()) == 30_000
    assert sum(path.stat().st_size for path in job.state.glob("journal/*.segment")) <= SEGMENT_BYTES
