"""Files, globs and standard input."""

import gzip
import os
import pty
import shutil
import subprocess

import pytest

from events import START_MS, await_count, events, numbers
from harness import GrowthWatcher, to_bytes

LONG_AGO_S = 1_600_000_000


def file_job(work, path="input.jsonl", job=None, **source):
    return work.job(source={"type": "file", "path": path} | source, **(job or {}))


def compressed(content):
    return gzip.compress(to_bytes(content))


def csv_rows(start, stop, header="ts,n\n"):
    return header + "".join(f"{event['ts']},{event['n']}\n" for event in events(start, stop))


def backdate(path, seconds=LONG_AGO_S):
    os.utime(path, (seconds, seconds))


@pytest.mark.parametrize("order, expected", [("name", [0, 1, 2]), ("mtime", [2, 1, 0])])
def test_a_glob_is_read_in_order(work, order, expected):
    for number in (1, 0, 2):
        backdate(work.write(f"in/{number}.jsonl", events(number, number + 1)), LONG_AGO_S - number)
    work.write("in/empty.jsonl", "")
    (work / "in/directory.jsonl").mkdir()
    job = file_job(work, "in/*.jsonl", order=order)
    job.run()
    assert numbers(job) == expected


def test_files_with_no_last_newline_are_not_joined_and_are_named_as_the_job_names_them(work):
    work.write("odd [dir]/in/a.jsonl", to_bytes(events(0, 2))[:-1])
    work.write("odd [dir]/in/b.jsonl", to_bytes(events(2, 3)) + b"oops")
    job = work.job("odd [dir]", source={"type": "file", "path": "in/*.jsonl"})
    job.run()
    assert numbers(job) == [0, 1, 2]
    assert [(row["source"], row["offset"]) for row in job.rejected()] == [("in/b.jsonl", len(to_bytes(events(2, 3))))]


def test_a_file_whose_name_looks_like_a_glob_is_read(work):
    work.write("export[1].jsonl", events(0, 3))
    job = file_job(work, "export[1].jsonl")
    job.run()
    assert numbers(job) == [0, 1, 2]


def test_two_files_that_are_alike_are_both_read_and_only_once(work):
    work.write("in/a.jsonl", events(0, 2))
    work.write("in/b.jsonl", events(0, 2))
    work.write("in/c.jsonl", events(0, 3))
    job = file_job(work, "in/*.jsonl", at_end="pause")
    job.run()
    for path in (work / "in").iterdir():
        backdate(path)
    job.run()
    assert numbers(job) == [0, 1, 0, 1, 0, 1, 2]


@pytest.mark.parametrize(
    "path, problem", [("nowhere.jsonl", "does not exist"), ("in/*.jsonl", "matches no file"), ("in", "is a directory")]
)
def test_a_path_with_nothing_to_read_is_refused_before_anything_is_written(work, path, problem):
    (work / "in").mkdir()
    job = file_job(work, path)
    assert f"{path} {problem}" in job.run(code=2).stderr
    assert not job.state.exists()


@pytest.mark.parametrize("length", [2001, 5000, 3_000_000])
def test_a_line_past_the_limit_costs_only_itself(work, length):
    before = to_bytes(events(0, 2))
    work.write("input.jsonl", before + b"x" * length + b"\n" + to_bytes(events(2, 4)) + b"y" * length)
    job = file_job(work, job={"format": {"type": "json", "max_record": "2000B"}})
    job.run()
    assert numbers(job) == [0, 1, 2, 3]
    assert [row["offset"] for row in job.rejected()] == [len(before), 2 * len(before) + length + 1]


@pytest.mark.parametrize("path", ["in/a.jsonl", "in/*.jsonl"])
def test_pause_gives_the_output_of_one_run_wherever_the_writer_had_got_to(work, rng, path):
    content = to_bytes(events(0, 300))
    job = file_job(work, path, at_end="pause")
    cuts = sorted(rng.sample(range(len(content)), 6))
    for start, stop in zip([0, *cuts], [*cuts, len(content)], strict=True):
        work.append("in/a.jsonl", content[start:stop])
        job.run()
        assert numbers(job) == list(range(content[:stop].count(b"\n")))
    assert job.rejected() == []


def test_a_last_line_with_no_newline_is_a_record_once_the_file_has_settled(work):
    path = work.write("input.jsonl", to_bytes(events(0, 2))[:-1])
    job = file_job(work, at_end="pause", settle="1h")
    job.run()
    assert numbers(job) == [0]
    backdate(path)
    job.run()
    assert numbers(job) == [0, 1]
    work.append("input.jsonl", b"\n" + to_bytes(events(2, 3)))
    job.run()
    assert (numbers(job), job.rejected()) == ([0, 1, 2], [])


def test_follow_waits_for_the_file_to_come_and_for_its_last_line_to_settle(work):
    job = file_job(work, "later/input.jsonl", at_end="follow", settle="200ms")
    process = job.start()
    process.wait_until(lambda: "does not exist yet" in process.stderr)
    work.write("later/input.jsonl", to_bytes(events(0, 3))[:-1])
    await_count(process, job, 3)
    process.stop()
    assert numbers(job) == [0, 1, 2]


def test_a_glob_knows_its_files_under_any_name_and_takes_up_what_is_new(work):
    work.write("in/b.jsonl", events(0, 500))
    work.write("in/c.jsonl", events(500, 510))
    work.write("in/d.jsonl", events(510, 520))
    job = file_job(work, "in/*", at_end="pause")
    job.run()
    work.write("in/y.jsonl.gz", compressed(work.read("in/b.jsonl")))
    (work / "in/b.jsonl").unlink()
    (work / "in/d.jsonl").rename(work / "in/z.jsonl")
    work.write("in/a.jsonl", events(520, 530))
    work.append("in/c.jsonl", events(530, 540))
    job.run()
    assert numbers(job) == list(range(540))


def test_a_followed_glob_reads_new_files_and_files_that_grow_side_by_side(work):
    work.write("in/a.jsonl", events(0, 1))
    job = file_job(work, "in/*.jsonl", at_end="follow")
    process = job.start()
    for number, name in enumerate("babcca", start=1):
        await_count(process, job, number)
        work.append(f"in/{name}.jsonl", events(number, number + 1))
        if number == 4:
            process.kill()
            process = job.start()
    await_count(process, job, 7)
    process.stop()
    assert numbers(job) == list(range(7))


def test_a_csv_file_with_only_a_header_is_not_mistaken_for_the_others(work):
    work.write("in/a.csv", csv_rows(0, 0))
    work.write("in/b.csv", csv_rows(0, 2))
    job = file_job(work, "in/*.csv", at_end="pause")
    job.run()
    (work / "in/a.csv").unlink()
    work.write("in/c.csv", csv_rows(2, 4))
    work.write("in/d.csv", csv_rows(4, 6))
    job.run()
    assert (numbers(job), job.rejected()) == (list(range(6)), [])


def test_rows_added_to_an_earlier_csv_file_are_read_under_its_own_header(work):
    work.write("in/a.csv", csv_rows(0, 1))
    work.write("in/b.csv", f"n,ts\n1,{START_MS}\n")
    job = file_job(work, "in/*.csv", at_end="pause")
    job.run()
    work.append("in/a.csv", csv_rows(2, 3, header=""))
    job.run()
    assert numbers(job) == [0, 1, 2]


def test_a_glob_pointed_at_a_copy_of_its_files_reads_only_what_is_new(work):
    work.write("old/a.jsonl", events(0, 2))
    file_job(work, "old/*", at_end="pause").run()
    shutil.copytree(work / "old", work / "new")
    work.write("new/b.jsonl", events(2, 4))
    job = file_job(work, "new/*", at_end="pause")
    job.run()
    assert numbers(job) == [0, 1, 2, 3]


def test_kills_change_no_byte_of_a_glob_whose_watermark_moves_with_each_file(work, rng):
    for index in range(20):
        lines = events(index * 1500, index * 1500 + 2500)
        rng.shuffle(lines)
        content = to_bytes([*lines, "oops"])[:-1]
        work.write(f"in/{index:02}.jsonl" + ".gz" * (index % 2), compressed(content) if index % 2 else content)
    settings = {
        "source": {"type": "file", "path": "../in/*"},
        "watermark": {"type": "per_file", "delay": "500ms"},
        "window": {"type": "tumbling", "size": "1ms"},
        "state": {"dir": "state", "checkpoint_interval": "2ms"},
    }
    unbroken, job = work.job("unbroken", **settings), work.job("killed", **settings)
    unbroken.run()
    kills = 0
    with GrowthWatcher([job.file("rejected")]):
        for size in sorted(rng.sample(range(unbroken.file().stat().st_size), 6)):
            process = job.start()
            process.wait_until(lambda size=size: job.file().exists() and job.file().stat().st_size > size, poll_s=0.001)
            kills += process.kill()
        job.run()
    assert kills > 0
    assert job.contents() == unbroken.contents()


@pytest.mark.parametrize("name", ["input.jsonl", "input.jsonl.gz"])
def test_a_job_goes_on_after_its_directory_has_been_moved(work, name):
    pack = compressed if name.endswith(".gz") else to_bytes
    work.write(f"old/{name}", pack(events(0, 500)))
    source = {"type": "file", "path": name, "at_end": "pause"}
    work.job("old", source=source).run()
    shutil.copytree(work / "old", work / "new", copy_function=shutil.copy)
    shutil.rmtree(work / "old")
    work.append(f"new/{name}", pack(events(500, 510)))
    job = work.job("new", source=source)
    assert "gap" not in job.run().stderr
    assert numbers(job) == list(range(510))


@pytest.mark.parametrize("path", ["in/a.jsonl", "in/*.jsonl"])
def test_a_file_that_was_edited_is_refused_and_not_counted_again(work, path):
    original = events(0, 500)
    work.write("in/a.jsonl", original)
    job = file_job(work, path, at_end="pause")
    job.run()
    work.write("in/a.jsonl", original[:250] + original[251:] + events(500, 510))
    assert "a.jsonl has changed since the job read it" in job.run(code=3).stderr
    work.write("in/a.jsonl", events(0, 510))
    job.run()
    assert numbers(job) == list(range(510))


@pytest.mark.parametrize("change", ["replaced", "cut", "removed"])
def test_an_unfinished_job_refuses_input_that_it_could_not_replay(work, change):
    original = to_bytes(events(0, 20_000))
    work.write("input.jsonl", original + b"oops\n")
    job = file_job(work, job={"rejected": {"type": "fail"}})
    job.run(code=1)
    output = job.contents()
    work.write("input.jsonl", original[:100_000] if change == "cut" else events(1, 30_000))
    if change == "removed":
        (work / "input.jsonl").unlink()
    assert "input.jsonl has" in job.run(code=3).stderr
    assert job.contents() == output


def test_redirected_standard_input_is_a_file_that_can_be_taken_up_again(work):
    job = work.job(source={"type": "stdin", "at_end": "pause"})
    for start in (0, 5):
        with work.append("input.jsonl", events(start, start + 5)).open("rb") as file:
            job.run(stdin=file)
    assert numbers(job) == list(range(10))


def test_standard_input_is_read_from_where_another_program_left_it(work):
    job = work.job(source={"type": "stdin"})
    with work.write("input.jsonl", events(0, 3)).open("rb", buffering=0) as file:
        file.readline()
        job.run(stdin=file)
    assert numbers(job) == [1, 2]


def test_a_pipe_goes_on_from_the_journal_and_one_that_starts_over_is_refused(work):
    job = work.job(source={"type": "stdin"})
    process = job.start(stdin=subprocess.PIPE)
    process.send(events(0, 100))
    await_count(process, job, 100)
    process.kill()
    for stop in (3, 200):
        assert "starts over" in job.run(input=events(0, stop), code=3).stderr
    job.run(input=to_bytes(events(100, 200))[:-1])
    assert numbers(job) == list(range(200))


def test_each_run_of_a_csv_pipe_may_bring_the_header(work):
    job = work.job(source={"type": "stdin", "at_end": "pause"}, format={"type": "csv"})
    for start, stop in [(0, 0), (0, 2), (2, 2), (2, 4)]:
        job.run(input=csv_rows(start, stop))
    assert (numbers(job), job.rejected()) == ([0, 1, 2, 3], [])


def test_a_followed_named_pipe_outlives_its_writers(work):
    os.mkfifo(work / "input.jsonl")
    job = file_job(work, at_end="follow")
    process = job.start()
    for number in range(3):
        work.write("input.jsonl", events(number, number + 1))
        await_count(process, job, number + 1)
    process.stop()
    assert numbers(job) == [0, 1, 2]


def test_a_terminal_is_read_as_it_is_typed_and_left_blocking(work):
    keyboard, terminal = pty.openpty()
    job = work.job(source={"type": "stdin"})
    process = job.start(stdin=terminal)
    os.write(keyboard, to_bytes(events(0, 1)))
    await_count(process, job, 1)
    assert os.get_blocking(terminal)
    os.write(keyboard, b"\x04")
    process.wait()
    os.close(keyboard)
    os.close(terminal)
    assert numbers(job) == [0]
