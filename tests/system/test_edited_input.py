"""An input file that is edited after it was read is refused, and is never counted twice."""

import itertools
import os
import subprocess

import pytest

from compressors import write_packed
from events import events, numbers, with_a_digit_changed
from harness import to_bytes

CHANGED = "has changed since the job read it"


def paused_job(work, path):
    return work.job(source={"type": "file", "path": path, "at_end": "pause"})


@pytest.mark.parametrize("path", ["in/mon", "in/*"])
def test_a_paused_job_sees_a_digit_changed_in_what_any_of_its_runs_read(work, rng, path):
    job = paused_job(work, path)
    for start in range(0, 1500, 300):
        work.append("in/mon", events(start, start + 300))
        job.run()
    content = work.read("in/mon")
    for _ in range(8):
        work.write("in/mon", with_a_digit_changed(content, rng))
        assert "mon has changed since the job read it" in job.run(code=3).stderr
    work.write("in/mon", content)
    job.run("--set", "source.at_end=finish")
    assert numbers(job) == list(range(1500))


def test_a_job_that_goes_on_to_follow_does_not_read_the_file_again_for_it(work, rng):
    content = work.write("mon", events(0, 1000)).read_bytes()
    job = work.job(source={"type": "file", "path": "mon"})
    job.run("--set", "source.at_end=pause")
    work.write("mon", with_a_digit_changed(content, rng))
    process = job.start("--follow")
    process.wait_until(lambda: "restored" in process.stderr)
    work.append("mon", events(1000, 1001))
    process.wait_until(lambda: 1000 in numbers(job), "the new line")
    process.stop()
    assert numbers(job) == list(range(1001))


@pytest.mark.parametrize(("name", "path"), [("a.log", "a.log"), ("a.log", "*.log"), ("a.gz", "a.gz")])
@pytest.mark.parametrize("backup", [".bak", "~"])
@pytest.mark.parametrize("edit", ["digit", "line removed", "early line removed"])
def test_a_backup_beside_the_edited_file_does_not_make_it_a_new_one(work, rng, name, path, backup, edit):
    content = to_bytes(events(0, 1000))
    file = write_packed(work, name, content)
    job = paused_job(work, path)
    job.run()
    file.rename(f"{file}{backup}")
    gone = 5 if edit == "early line removed" else 500
    edited = with_a_digit_changed(content, rng) if edit == "digit" else events(0, gone) + events(gone + 1, 1000)
    write_packed(work, name, edited)
    assert CHANGED in job.run(code=3).stderr
    os.replace(f"{file}{backup}", file)
    job.run("--set", "source.at_end=finish")
    assert numbers(job) == list(range(1000))


@pytest.mark.parametrize("path", ["a.log", "*.log"])
def test_an_edit_is_seen_in_a_file_that_has_also_grown(work, rng, path):
    content = work.write("a.log", events(0, 1000)).read_bytes()
    job = paused_job(work, path)
    job.run()
    work.write("a.log", with_a_digit_changed(content, rng) + to_bytes(events(1000, 1500)))
    assert CHANGED in job.run(code=3).stderr
    work.write("a.log", events(0, 1500))
    job.run("--set", "source.at_end=finish")
    assert numbers(job) == list(range(1500))


@pytest.mark.parametrize(("path", "moved"), [("in/a.log", "in/a.log.1"), ("in/*", "in/a.log.gz")])
def test_an_edited_file_under_another_name_is_not_read_again(work, rng, path, moved):
    file = work.write("in/a.log", events(0, 1000))
    job = paused_job(work, path)
    job.run()
    write_packed(work, moved, with_a_digit_changed(file.read_bytes(), rng))
    work.write("in/a.log", events(1000, 1100))
    assert CHANGED in job.run(code=3).stderr
    write_packed(work, moved, events(0, 1000))
    job.run("--set", "source.at_end=finish")
    assert numbers(job) == list(range(1100))


def test_an_edit_behind_the_reader_is_seen_by_the_next_run(work):
    file = work.write("mon", events(0, 60_000))
    job = work.job(
        source={"type": "file", "path": "mon"}, output={"type": "stdout"}, state={"dir": "state", "memory": "64KiB"}
    )
    process = job.start(stdout=subprocess.PIPE)
    with process.popen.stdout as results:
        assert len(list(itertools.islice(results, 2000))) == 2000
        with file.open("r+b") as opened:
            opened.seek(opened.read().index(b'"n": 500'))
            opened.write(b'"n": 900')
        results.read()
    process.wait()
    assert "mon has records that it did not read" in job.run(code=3).stderr


@pytest.mark.slow
def test_a_long_log_that_grows_is_not_read_through_and_is_still_known(work):
    padding = b" " * 2**16 + b"\n"
    file = work.write("a.log", to_bytes(events(0, 1000)) + padding * 4200)
    job = paused_job(work, "a.log")
    job.run()
    with file.open("r+b") as opened:
        opened.seek(opened.read(2**20).index(b'"n": 500'))
        opened.write(b'"n": 900')
    work.append("a.log", events(1000, 1100))
    job.run()
    file.touch()
    job.run("--set", "source.at_end=finish")
    assert numbers(job) == list(range(1100))


@pytest.mark.parametrize(("rotated", "backup"), [("a.log.old", None), ("a.log.1", "a.log.bak")])
def test_a_log_whose_files_all_start_alike_is_not_taken_for_edited(work, rotated, backup):
    banner = b"starting\nready\n"
    file = work.write("a.log", banner + to_bytes(events(0, 500)))
    job = paused_job(work, "a.log")
    job.run()
    for copy in filter(None, [backup, rotated]):
        work.write(copy, file.read_bytes())
    work.write("a.log", banner + to_bytes(events(500, 900)))
    job.run("--set", "source.at_end=finish")
    assert numbers(job) == list(range(900))


@pytest.mark.slow
def test_a_paused_job_catches_up_with_long_files_that_are_being_written(work):
    names = ["a.log", "b.log"]
    for start, name in enumerate(names):
        work.write(name, to_bytes(events(start, start + 1)) + (b" " * 2**16 + b"\n") * 400)
    job = paused_job(work, "*.log")
    job.run()
    process, count = job.start(), len(names)

    def has_ended():
        nonlocal count
        for name in names:
            work.append(name, events(count, count + 1))
            count += 1
        return not process.running

    process.wait_until(has_ended, "its end", poll_s=0.002)
    process.wait()
    job.run()
    assert sorted(numbers(job)) == list(range(count))
