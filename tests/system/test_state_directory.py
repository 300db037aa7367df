"""The state directory: who may read it, what its volume must do, and input that exists only there."""

import re
import shutil
import subprocess

import pytest

from events import events
from harness import WMSTREAM, json_lines, preloading
from test_http_source import Server

WINDOW = {"type": "tumbling", "size": "1h"}
NEVER = {"dir": "state", "checkpoint_interval": "never"}


def is_private(path):
    return path.stat().st_mode & 0o077 == 0


def test_state_and_its_copies_are_closed_to_other_users_and_results_are_not(work):
    work.write("input.jsonl", events(0, 3))
    job = work.job(window=WINDOW, state={"dir": "parent/state"})
    job.run(umask=0o022)
    work.wmctl("save", job.state, "saved", umask=0o022)
    job.run("--fresh", umask=0o022)
    [old] = job.state.glob("state.before-*")
    assert [path for path in (job.state, work / "saved", old) if not is_private(path)] == []
    assert not is_private(job.file()) and not is_private(work / "parent")


def test_in_a_directory_that_was_there_already_all_that_holds_records_is_closed(work):
    work.write("input.jsonl", [*events(0, 3), "not JSON"])
    job = work.job(window=WINDOW, late=None, rejected=None)
    job.state.mkdir(mode=0o755)
    job.run(umask=0o022)
    assert {path.name for path in job.state.iterdir() if not is_private(path)} <= {"wmstream.lock", "journal.begun"}
    assert work.read("state/rejected.jsonl")


def test_temporary_state_is_closed_too(work):
    (work / "tmp").mkdir()
    options = {"stdin": subprocess.PIPE, "env": {"TMPDIR": str(work / "tmp")}, "umask": 0o022}
    process = work.spawn(WMSTREAM, "run", "--time", "ts", "--window", "1h", **options)
    assert is_private(process.wait_until(lambda: next((work / "tmp").iterdir(), None)))


def test_a_volume_without_hard_links_is_named_as_the_cause(work):
    work.write("input.jsonl", events(0, 3))
    shim = preloading("fault_shim") | {"FAULT_KIND": "linkless"}
    assert re.search("hard links.*--state", work.job(window=WINDOW).run(env=shim, code=1).stderr)


def post_ten(work, end):
    server = Server(work, {"window": WINDOW, "state": NEVER})
    process = server.start()
    assert server.post(events(0, 10)).status == 200
    getattr(process, end)()
    return server


LOSSES = {
    "emptied": lambda journal: [path.unlink() for path in journal.iterdir()],
    "removed": shutil.rmtree,
    "files emptied": lambda journal: [path.write_bytes(b"") for path in journal.iterdir()],
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_journal_stops_the_job_and_fails_verify(work, loss):
    job = post_ten(work, "kill").job
    work.wmctl("save", job.state, "saved")
    for state in (job.state, work / "saved"):
        LOSSES[loss](state / "journal")
        assert "journal/synced" in work.wmctl("verify", state, code=3).stderr
        assert "journal/synced" in job.run("--state", state, code=3).stderr


def test_a_mark_that_was_torn_loses_nothing(work):
    server = post_ten(work, "kill")
    mark = server.job.state / "journal/synced"
    mark.write_bytes(b"\xff" * 8 + mark.read_bytes()[8:])
    server.start("--drain").stop()
    assert [row["count"] for row in server.job.rows()] == [10]


def test_the_cure_for_a_lost_mark_keeps_what_the_segments_hold(work):
    server = post_ten(work, "kill")
    (server.job.state / "journal/synced").unlink()
    (work / re.search(r"remove (\S+)\)", server.job.run(code=3).stderr)[1]).unlink()
    server.start("--drain").stop()
    assert [row["count"] for row in server.job.rows()] == [10]


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_fresh_warns_of_acknowledged_events_and_says_how_to_get_their_results(work, end):
    server = post_ten(work, end)
    process = server.job.start("--fresh", "--quiet")
    flags = process.wait_until(lambda: re.search("warning: --fresh abandons.* with (.*) and send", process.stderr))[1]
    process.wait_until(lambda: server.job.checkpoint_ids() and server.job.holds_lock(process))
    process.stop()
    old = server.job.start(*flags.split())
    old.wait_until(lambda: "listening" in old.stderr)
    old.stop()
    [results] = work.path.glob("out.jsonl.before-*")
    assert [row["count"] for row in json_lines(results.read_bytes())] == [10]


def test_fresh_warns_of_a_pipe_and_not_of_input_that_it_reads_again(work):
    pause = ("--set", "source.at_end=pause")
    work.write("input.jsonl", events(0, 3))
    job = work.job(window=WINDOW)
    job.run(*pause)
    job.change(source={"type": "stdin"})
    assert "abandon" not in job.run("--fresh", *pause, input=events(0, 3)).stderr
    assert "abandon" in job.run("--fresh", input=events(0, 3)).stderr
    assert "abandon" not in job.run("--fresh", input=events(0, 3)).stderr
