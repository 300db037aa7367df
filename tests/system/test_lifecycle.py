"""How a run starts, stops and goes on, and what its exit code says."""

import os
import re
import signal
import subprocess

import pytest

from harness import WMSTREAM, json_lines, preloading

TUMBLING = {"type": "tumbling", "size": "10ms"}
FOLLOW = ("--set", "source.at_end=follow")
PAUSE = ("--set", "source.at_end=pause")
STOP_SIGNALS = [signal.SIGTERM, signal.SIGINT]


def events(*times):
    return [{"ts": time_ms, "k": "a", "v": 1} for time_ms in times]


def counts(rows):
    return [(row["window_start"], row["count"]) for row in rows]


def snapshot(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file() and path.suffix != ".lock"}


@pytest.fixture
def job(work):
    """Its input fires one window and leaves one open."""
    work.write("input.jsonl", events(1, 2, 11))
    return work.job(window=TUMBLING, watermark="monotonous")


def start_following(job, *flags):
    process = job.start(*FOLLOW, *flags)
    process.wait_until(job.rows, "the first window")
    return process


@pytest.mark.parametrize("signal_number", STOP_SIGNALS)
def test_a_signal_checkpoints_and_leaves_windows_open(work, job, signal_number):
    start_following(job, "--set", "state.checkpoint_interval=1h").stop(signal_number)
    assert counts(job.rows()) == [(0, 2)]
    assert job.counters()["read"] == 3

    work.append("input.jsonl", events(12))
    assert re.search(r"restored checkpoint \d+: 3 records read", job.run().stderr)
    assert counts(job.rows()) == [(0, 2), (10, 2)]


def test_a_thread_that_hears_of_ctrl_c_as_the_process_exits_does_not_abort_it(job):
    process = job.start(*FOLLOW, env=preloading("late_threads"))
    process.wait_until(job.rows, "the first window")
    process.stop(signal.SIGINT)


@pytest.mark.parametrize("signal_number", STOP_SIGNALS)
def test_with_drain_a_signal_finishes_the_job(job, signal_number):
    start_following(job, "--drain").stop(signal_number)
    assert counts(job.rows()) == [(0, 2), (10, 1)]
    assert "already finished" in job.run(*FOLLOW).stderr


def test_with_temporary_state_a_signal_finishes_the_job_and_leaves_nothing_behind(work):
    (work / "tmp").mkdir()
    flags = ["--time", "ts", "--time-format", "ms", "--window", "tumbling:10ms"]
    process = work.spawn(WMSTREAM, "run", *flags, stdin=subprocess.PIPE, env={"TMPDIR": str(work / "tmp")})
    process.send(events(1, 2, 11))
    process.wait_until(lambda: process.stdout, "the first window")
    process.popen.terminate()
    process.wait_until(lambda: not process.running, "the exit, with standard input still open")
    assert [row["count"] for row in json_lines(process.wait().stdout)] == [2, 1]
    assert list(work.path.rglob("*")) == [work / "tmp"]


def test_a_result_does_not_wait_for_a_checkpoint(job):
    start_following(job, "--set", "state.checkpoint_interval=1h")
    assert counts(job.rows()) == [(0, 2)]
    assert job.counters()["read"] == 0


def test_pause_takes_up_what_was_added_and_waits_for_the_end_of_a_line(work, job):
    work.append("input.jsonl", '{"ts": 2')
    job.run(*PAUSE)
    assert (counts(job.rows()), job.counters()["read"]) == ([(0, 2)], 3)
    job.run(*PAUSE)
    assert (counts(job.rows()), job.counters()["read"]) == ([(0, 2)], 3)

    work.append("input.jsonl", "5}\n")
    job.run(*PAUSE)
    assert counts(job.rows()) == [(0, 2), (10, 1)]
    job.run()
    assert counts(job.rows()) == [(0, 2), (10, 1), (20, 1)]
    assert job.rejected() == []


def test_a_finished_job_run_again_writes_nothing_and_says_why(work, job):
    job.run()
    before = job.contents(), job.checkpoint_ids()
    again = job.run()
    assert "already finished" in again.stderr
    assert "pause" not in again.stderr

    work.append("input.jsonl", events(50))
    assert re.search(r"input.jsonl has records.*--fresh.*pause", job.run(code=3).stderr)
    assert (job.contents(), job.checkpoint_ids()) == before


def test_a_finished_job_cannot_be_reopened(job):
    job.run()
    assert re.search(r"at_end.*finish.*pause", job.run(*PAUSE, code=3).stderr)


def test_fresh_moves_state_and_outputs_aside_and_starts_over(work, job):
    job.run()
    old_output = work.read("out.jsonl")
    job.change(window={"type": "tumbling", "size": "1s"}).run("--fresh")
    assert counts(job.rows()) == [(0, 3)]
    assert job.counters()["read"] == 3
    assert [path.read_bytes() for path in work.path.glob("out*before*")] == [old_output]
    [old_state] = job.state.glob("state.before-*")
    assert json_lines(work.wmctl("show", old_state, "--json").stdout)[0]["counters"]["results"] == 2


def test_a_new_job_refuses_an_output_that_has_content(work, job):
    work.write("out.jsonl", "precious\n")
    assert re.search(r"out\.jsonl.*--fresh", job.run(code=2).stderr)
    assert work.read("out.jsonl") == b"precious\n"
    assert not job.state.exists()


@pytest.mark.parametrize("flags", [(), ("--fresh",)])
def test_a_second_process_is_refused_until_the_first_dies(job, flags):
    first = start_following(job)
    assert str(first.pid) in job.run(*flags, code=3).stderr
    assert counts(job.rows()) == [(0, 2)]
    assert first.kill()
    job.run()
    assert counts(job.rows()) == [(0, 2), (10, 1)]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"window": {"type": "tumbling", "size": "20ms"}}, ["window.size", "10ms", "20ms"]),
        ({"window": {"type": "session", "gap": "10ms"}}, ["window.type", "tumbling", "session"]),
        ({"window": TUMBLING | {"offset": "3ms"}}, ["window.offset", "3ms"]),
        ({"key": ["k"]}, ["key", "k"]),
        ({"aggregates": {"count": "coalesce(sum(v), 0)"}}, ["make up a value for an added aggregate"]),
        ({"time": {"field": "v", "format": "ms"}}, ["time.field", "ts", "v"]),
        ({"time": {"field": "ts", "format": "s"}}, ["time.format", "ms"]),
    ],
)
def test_a_job_that_does_not_fit_its_state_is_refused_and_harms_nothing(job, change, words):
    job.run(*PAUSE)
    settings, before = job.settings, (snapshot(job.state / "checkpoints"), job.contents())
    message = job.change(**change).run(code=3).stderr
    assert [word for word in words if word not in message] == []
    assert (snapshot(job.state / "checkpoints"), job.contents()) == before

    job.settings = settings
    job.change().run()
    assert counts(job.rows()) == [(0, 2), (10, 1)]


def test_where_and_the_delay_may_change_and_the_watermark_does_not_go_back(work, job):
    job.run(*PAUSE)
    work.append("input.jsonl", events(5, 13, 14, 25, 15))
    job.change(where="ts != 13", watermark={"type": "bounded", "delay": "1s"}).run()
    assert counts(job.rows()) == [(0, 2), (10, 3), (20, 1)]
    assert [(late["time"], late["watermark"]) for late in job.late()] == [(5, 10)]


def test_a_job_goes_on_after_its_directory_is_moved(work):
    work.write("here/input.jsonl", events(1, 2, 11))
    work.job("here", window=TUMBLING).run(*PAUSE)
    (work / "here").rename(work / "there")
    work.append("there/input.jsonl", events(12))
    moved = work.job("there", window=TUMBLING)
    moved.run()
    assert counts(moved.rows()) == [(0, 2), (10, 2)]


@pytest.mark.parametrize(("history", "kept"), [("0s", range(2, 3)), ("1h", range(3, 9))])
def test_retention_keeps_the_newest_checkpoints_and_some_history(work, job, history, kept):
    job.change(state={"dir": "state", "retain": 2, "history": history})
    newest = []
    for time_ms in range(20, 100, 10):
        work.append("input.jsonl", events(time_ms))
        job.run(*PAUSE)
        newest.append(job.checkpoint_ids()[-1])
    ids = job.checkpoint_ids()
    assert len(ids) in kept
    assert ids[-2:] == [newest[-1] - 1, newest[-1]]
    assert newest == sorted(set(newest))
    assert sorted(int(path.stem) for path in job.state.glob("checkpoints/*.rocksdb")) == ids


def rolled_files(work, pattern):
    return {path.name: path.read_bytes() for path in sorted(work.path.glob(pattern))}


def test_rolled_files_hold_whole_lines_and_add_up_to_the_plain_output_across_a_kill(work):
    work.write("input.jsonl", events(*range(0, 2000, 10)))
    rolling = {"type": "file", "path": "rolled.jsonl", "time_format": "ms", "roll": {"size": "1KiB"}}
    job = work.job(window=TUMBLING, output=rolling, state={"dir": "state", "checkpoint_interval": "1h"})
    process = job.start(*FOLLOW)
    process.wait_until(lambda: work.read("rolled.000005.jsonl"), "the fifth file")
    assert process.kill()
    work.append("input.jsonl", events(*range(2000, 3000, 10)))
    job.run()

    work.write("plain/input.jsonl", work.read("input.jsonl"))
    plain = work.job("plain", window=TUMBLING)
    plain.run()
    pieces = rolled_files(work, "rolled*").values()
    assert b"".join(pieces) == plain.file().read_bytes()
    assert all(piece.endswith(b"\n") and len(piece) < 1100 for piece in pieces)


def test_roll_keeps_only_the_newest_files(work):
    work.write("input.jsonl", events(*range(0, 2000, 10)))
    job = work.job(window=TUMBLING, output={"type": "file", "path": "all.jsonl", "roll": {"size": "1KiB"}})
    job.run()
    job.change(output={"type": "file", "path": "few.jsonl", "roll": {"size": "1KiB", "keep": 2}}).run("--fresh")
    newest = list(rolled_files(work, "all*").items())[-2:]
    assert list(rolled_files(work, "few*").items()) == [(name.replace("all", "few"), data) for name, data in newest]


def test_standard_output_holds_only_results_and_a_clean_stop_repeats_none(work, job):
    job.change(output={"type": "stdout", "time_format": "ms"})
    first, second = job.run(*PAUSE), job.run()
    assert counts(json_lines(first.stdout)) == [(0, 2)]
    assert counts(json_lines(second.stdout)) == [(10, 1)]
    assert "3 read" in second.stderr


def test_standard_output_repeats_after_a_kill_only_what_followed_the_checkpoint(work, job):
    job.change(output={"type": "stdout", "time_format": "ms"}).run(*PAUSE)
    work.append("input.jsonl", events(21))
    killed = job.start(*FOLLOW, "--set", "state.checkpoint_interval=1h")
    killed.wait_until(lambda: killed.stdout, "the second window")
    assert killed.kill()
    assert counts(json_lines(killed.stdout)) == [(10, 1)]
    assert counts(json_lines(job.run().stdout)) == [(10, 1), (20, 1)]


def test_a_full_output_fails_the_run_and_the_next_run_loses_nothing(job):
    job.change(output={"type": "stdout", "time_format": "ms"})
    with open("/dev/full", "wb") as full:
        assert re.search("standard output: No space left.*; free", job.run(stdout=full, code=1).stderr)
    assert counts(json_lines(job.run().stdout)) == [(0, 2), (10, 1)]


def test_an_output_that_cannot_be_made_names_its_setting(job):
    said = job.run("--set", "late.path=input.jsonl/late", code=1).stderr
    assert re.search("input.jsonl/late: Not a directory; set late.path", said)
    job.run()
    assert counts(job.rows()) == [(0, 2), (10, 1)]


@pytest.mark.parametrize(("closed", "code"), [("<&-", 0), ("2>&-", 0), (">&-", 1)])
def test_no_file_takes_the_place_of_a_closed_standard_stream(work, job, closed, code):
    job.change(output={"type": "stdout", "time_format": "ms"})
    run = work.execute("sh", "-c", f'exec "$@" {closed}', "sh", WMSTREAM, "run", job.path, code=code)
    assert counts(json_lines(run.stdout + job.run().stdout)) == [(0, 2), (10, 1)]


@pytest.mark.parametrize("sink", ["output", "late"])
def test_an_output_is_not_pointed_at_a_file_that_the_job_did_not_write(work, job, sink):
    job.run(*PAUSE)
    notes, ids = work.write("notes.txt", "precious\n"), job.checkpoint_ids()
    said = job.run("--set", f"{sink}.path=notes.txt", code=3).stderr
    assert re.search(rf"{sink}.path was .*{job.file(sink).name} and is now .*notes.txt", said)
    assert (notes.read_text(), job.checkpoint_ids()) == ("precious\n", ids)

    job.file(sink).replace(notes)
    assert "warning" not in job.change(**{sink: job.settings[sink] | {"path": "notes.txt"}}).run().stderr
    assert counts(job.rows()) == [(0, 2), (10, 1)]


def test_a_new_path_holds_across_a_kill_before_the_next_checkpoint(work, job):
    job.run(*PAUSE)
    job.change(late={"type": "file", "path": "new.jsonl"}, state={"dir": "state", "checkpoint_interval": "never"})
    work.append("input.jsonl", events(3))
    process = job.start(*FOLLOW)
    process.wait_until(job.late)
    process.kill()
    assert "set-aside" not in job.run().stderr
    assert len(job.late()) == 1


def test_a_source_that_has_finished_says_that_it_is_not_read_again(work, job):
    work.write("other.jsonl", events(50))
    job.change(source=[{"path": "input.jsonl"}, {"path": "other.jsonl", "at_end": "pause"}]).run()
    assert "warning" not in job.run().stderr
    assert re.search("warning: input.jsonl has finished.*--fresh", job.run("--set", "source[0].at_end=pause").stderr)


def test_quiet_leaves_standard_error_empty(job):
    assert job.run("--quiet").stderr == ""
    assert counts(job.rows()) == [(0, 2), (10, 1)]


@pytest.mark.parametrize(("sink", "line"), [("late", '{"ts": 3}'), ("rejected", "not json")])
def test_a_fail_sink_stops_at_the_record_until_it_is_given_a_file(work, job, sink, line):
    offset = len(work.read("input.jsonl"))
    work.append("input.jsonl", [line, *events(25)])
    kept = job.settings[sink]
    job.change(**{sink: {"type": "fail"}})
    for _ in range(2):
        assert re.search(rf"offset {offset} .* {sink} ", job.run(code=1).stderr)
        assert counts(job.rows()) == [(0, 2)]

    job.change(**{sink: kept}).run()
    assert counts(job.rows()) == [(0, 2), (10, 1), (20, 1)]
    assert [row["record"] for row in job.rows(sink)] == [line]


def test_a_run_with_every_record_rejected_fails_and_names_the_cause(work):
    work.write("input.jsonl", events(1200, 1300))
    job = work.job(window=TUMBLING, time={"field": "ts"})
    assert re.search(r"every record was rejected.*time\.format", job.run(code=1).stderr)
    assert len(job.rejected()) == 2


def test_an_empty_input_is_no_failure(work):
    work.write("input.jsonl", "")
    job = work.job(window=TUMBLING)
    job.run()
    assert (job.rows(), job.counters()["read"]) == ([], 0)


@pytest.mark.parametrize(
    ("flags", "named"),
    [(["--set", "window.size=soon"], "window.size"), (["--frseh"], "--frseh"), (["--set", "source.path=no"], "no")],
)
def test_bad_usage_exits_2_before_anything_is_written(work, job, flags, named):
    before = sorted(work.path.iterdir())
    assert named in job.run(*flags, code=2).stderr
    assert sorted(work.path.iterdir()) == before


def test_state_that_is_all_damaged_exits_3_and_never_starts_over(job):
    job.run(*PAUSE)
    for manifest in job.state.glob("checkpoints/*.manifest"):
        manifest.write_bytes(manifest.read_bytes()[:-1])
    assert "--fresh" in job.run(code=3).stderr
    assert counts(job.rows()) == [(0, 2)]


def test_a_reader_that_has_gone_fails_the_run_and_the_next_run_loses_nothing(job):
    job.change(output={"type": "stdout", "time_format": "ms"})
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        assert "the program that was reading it has gone" in job.run(stdout=pipe, code=1).stderr
    assert counts(json_lines(job.run().stdout)) == [(0, 2), (10, 1)]


def test_a_state_directory_that_cannot_be_written_gives_the_cause_and_the_cure(work, job):
    job.state.mkdir(mode=0o555)
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    said = work.execute(*unprivileged, WMSTREAM, "run", job.path, code=3).stderr
    assert re.search("Permission denied.*chown -R", said)
    assert not job.file().exists()
