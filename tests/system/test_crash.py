"""kill -9 at any moment: the files only grow, and end as an unbroken run's do, which are the model's."""

import re
import time
from collections import Counter

import pytest

from harness import GrowthWatcher, read_bytes
from oracle import assert_matches_model, model_of
from random_jobs import UNUSABLE_LINES, random_line

# For each of the four jobs.
KILLS = 55
KILLS_IN_CHECKPOINTS = 5
KILLS_IN_RECOVERY = 5
MOST_RUNS = 500

WINDOWS = {
    "tumbling": {"type": "tumbling", "size": "500ms"},
    "sliding": {"type": "sliding", "size": "700ms", "slide": "300ms", "offset": "50ms"},
    "sliding-lateness": {"type": "sliding", "size": "600ms", "slide": "300ms", "allowed_lateness": "400ms"},
    "session-lateness": {"type": "session", "gap": "150ms", "allowed_lateness": "400ms"},
}


def settings_for(window):
    return {
        "time": {"field": "ts", "format": "ms"},
        "watermark": {"type": "bounded", "delay": "200ms"},
        "key": ["k"],
        "window": WINDOWS[window],
        "aggregates": {"n": "count()", "total": "sum(v)", "high": "max(v)", "earliest": "first_arrived(tag)"},
        "state": {"dir": "state", "checkpoint_interval": "5ms", "memory": "1MiB"},
    }


def more_lines(rng, first, count):
    keys = list(range(30))
    lines = [
        random_line(rng, 5 * number - rng.randint(0, rng.choice([100, 100, 100, 1800])), keys)
        for number in range(first, first + count)
    ]
    return [*lines, rng.choice(UNUSABLE_LINES)]


def restored(process):
    """The checkpoint id and source offset that a run said it went on from, if it got so far."""
    found = re.search(r"restored checkpoint (\d+).* at offset (\d+)", process.stderr)
    return found and (int(found[1]), int(found[2]))


def is_writing_a_checkpoint(job):
    """Whether some files are newer than the newest manifest."""
    ids = [int(path.name.split(".")[0]) for path in job.state.glob("checkpoints/*")]
    return max(ids, default=-1) > max(job.checkpoint_ids(), default=-1)


def output_bytes(job):
    return sum(len(read_bytes(path)) for path in job.files())


def await_moment(job, process, rng):
    """Returns at the kind of moment picked, if the run lasts that long."""

    def wait(condition):
        process.wait_until(lambda: condition() or not process.running, "the moment to kill", poll_s=0.0002)

    moment = rng.choice(["any", "recovery", "checkpoint", "output", "commit"])
    written, newest = output_bytes(job), job.checkpoint_ids()[-1:]
    if moment == "any":
        time.sleep(rng.uniform(0, 0.06))
    elif moment == "recovery":
        wait(lambda: job.holds_lock(process))
        time.sleep(rng.uniform(0, 0.005))
    elif moment == "output":
        wait(lambda: output_bytes(job) > written)
    else:
        wait(lambda: output_bytes(job) > written)
        wait(lambda: job.checkpoint_ids()[-1:] != newest or (moment == "checkpoint" and is_writing_a_checkpoint(job)))


def assert_equals_an_unbroken_run(job, settings, lines):
    job.work.write("unbroken/input.jsonl", lines)
    unbroken = job.work.job("unbroken", **settings)
    unbroken.run()
    assert job.contents() == unbroken.contents()
    assert all(unbroken.contents().values()), "each of the three files must have had something to lose"
    assert_matches_model(job, lines, model_of(settings, lines))


@pytest.mark.parametrize("window", WINDOWS)
def test_kills_in_work_checkpoints_and_recovery_change_no_byte(work, rng, window, record_property):
    settings = settings_for(window)
    job = work.job("killed", **settings)
    lines, offsets, kills = [], [], Counter()
    wanted = Counter(all=KILLS, checkpoint=KILLS_IN_CHECKPOINTS, recovery=KILLS_IN_RECOVERY)

    with GrowthWatcher(job.files()) as watcher:
        for _ in range(MOST_RUNS):
            if kills >= wanted:
                break
            added = more_lines(rng, len(lines), 200)
            work.append("killed/input.jsonl", added)
            lines += added
            newest = job.show() if job.checkpoint_ids() else None

            at_end, threads = rng.choice(["pause", "follow"]), rng.choice([1, 4])
            process = job.start("--set", f"source.at_end={at_end}", "--set", f"threads={threads}")
            await_moment(job, process, rng)
            if process.kill():
                kills["all"] += 1
                # Recovery clears away what an earlier kill left, so such files are this run's.
                kills["checkpoint"] += bool(restored(process)) and is_writing_a_checkpoint(job)
                kills["recovery"] += bool(newest) and job.holds_lock(process) and "restored" not in process.stderr
            else:
                process.wait(code=0)
            watcher.look()

            if restored(process):
                assert restored(process) == (newest["id"], newest["sources"][0]["offset"])
                offsets.append(restored(process)[1])
        job.run()

    record_property("kills", kills.total())
    assert kills >= wanted
    assert offsets == sorted(offsets)
    assert len(set(offsets)) >= 5
    assert_equals_an_unbroken_run(job, settings, lines)


@pytest.mark.parametrize("window", ["sliding", "session-lateness"])
def test_the_same_command_gets_through_a_whole_file_between_kills(work, rng, window):
    settings = settings_for(window)
    lines = more_lines(rng, 0, 20_000)
    work.write("killed/input.jsonl", lines)
    job = work.job("killed", **settings)
    sizes_at_kills = []
    with GrowthWatcher(job.files()):
        while True:
            target = output_bytes(job) + rng.randint(1, 100_000)
            process = job.start()
            process.wait_until(lambda t=target, p=process: output_bytes(job) >= t or not p.running, poll_s=0.0002)
            if not process.kill():
                break
            sizes_at_kills.append(output_bytes(job))
    process.wait(code=0)
    assert sizes_at_kills, "no kill landed"
    assert_equals_an_unbroken_run(job, settings, lines)


def test_a_restart_does_not_read_again_what_its_checkpoint_covers(work, rng):
    settings = settings_for("tumbling")
    before, after = more_lines(rng, 0, 10_000), more_lines(rng, 10_000, 500)
    source = work.write("killed/input.jsonl", before)
    job = work.job("killed", **settings)
    process = job.start("--set", "source.at_end=follow")
    process.wait_until(lambda: job.has_checkpointed(len(before)))
    assert process.kill()

    with source.open("r+b") as file:
        file.seek(source.stat().st_size // 2)
        file.write(b"spoilt\n" * 100)
    work.append(source, after)
    job.run()
    assert_equals_an_unbroken_run(job, settings, before + after)


def test_a_line_torn_by_a_kill_is_completed(work, rng):
    settings = settings_for("tumbling") | {"state": {"dir": "state", "checkpoint_interval": "1h"}}
    lines = more_lines(rng, 0, 2000)
    work.write("killed/input.jsonl", lines)
    job = work.job("killed", **settings)
    process = job.start("--set", "source.at_end=follow")
    process.wait_until(lambda: job.rows() and job.late() and job.rejected())
    assert process.kill()

    for path in job.files():
        work.write(path, path.read_bytes()[:-9])
    with GrowthWatcher(job.files()):
        job.run()
    assert_equals_an_unbroken_run(job, settings, lines)
