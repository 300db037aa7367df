"""A job that has finished is run again: on the input that it read, or on more."""

import os
import pty
import shutil
import subprocess

import pytest

from compressors import packed_as, write_packed
from events import events, numbers, with_a_digit_changed
from harness import to_bytes


def file_job(work, path):
    return work.job(source={"type": "file", "path": path})


def assert_refused(job, name, **options):
    before = job.contents(), job.checkpoint_ids()
    said = job.run(code=3, **options).stderr
    assert f"has finished, and {name} has records that it did not read" in said
    assert "--fresh" in said
    assert (job.contents(), job.checkpoint_ids()) == before


@pytest.mark.parametrize("name", ["mon", "tue", "tue.zst"])
@pytest.mark.parametrize("content", [events(900, 901), events(0, 501), events(0, 499) + events(500, 501)])
def test_another_file_or_a_longer_one_is_refused(work, name, content):
    work.write("mon", events(0, 500))
    file_job(work, "mon").run()
    write_packed(work, name, content)
    assert_refused(file_job(work, name), name)


@pytest.mark.parametrize("memory", ["64KiB", "64MiB"])
@pytest.mark.parametrize(("name", "path"), [("mon", "mon"), ("mon.gz", "mon.gz"), ("in/mon", "in/*")])
def test_so_is_one_with_a_digit_changed_in_its_middle(work, rng, name, path, memory):
    content = to_bytes(events(0, 3000))
    write_packed(work, name, content)
    job = file_job(work, path).change(state={"dir": "state", "memory": memory})
    job.run()
    for _ in range(5):
        write_packed(work, name, with_a_digit_changed(content, rng))
        assert_refused(job, name)
        assert numbers(job) == list(range(3000))
    write_packed(work, name, content)
    assert "already finished" in job.run().stderr


@pytest.mark.parametrize("change", ["new", "appended", "another glob", "copied beside"])
def test_a_glob_with_more_to_read_is_refused_even_if_other_files_have_gone(work, change):
    for number, name in enumerate("abc"):
        work.write(f"in/{name}", events(number, number + 1))
    job = file_job(work, "in/*")
    job.run()
    (work / "in/a").unlink()
    job.run()
    name = {"appended": "in/b", "another glob": "other/b"}.get(change, "in/d")
    work.append(name, work.read("in/c") if change == "copied beside" else events(5, 6))
    assert_refused(file_job(work, f"{name[:-2]}/*"), name)


@pytest.mark.parametrize("path", ["in/mon", "in/*"])
def test_the_same_records_are_not_refused_wherever_they_are(work, path):
    work.write("in/mon", events(0, 500))
    job = file_job(work, path)
    job.run()
    os.utime(work / "in/mon", (1, 1))
    shutil.copytree(work / "in", work / "copy")
    write_packed(work, "packed/monday.xz", events(0, 500))
    for again in (path, "copy/mon", "copy/*", "packed/monday.xz", "packed/*"):
        assert "already finished" in file_job(work, again).run().stderr
    shutil.rmtree(work / "in")
    assert "already finished" in file_job(work, path).run().stderr
    assert numbers(job) == list(range(500))


def test_one_finished_source_of_several_is_named_in_a_warning(work):
    work.write("mon", events(0, 1))
    work.write("live", events(1, 2))
    job = work.job(source=[{"type": "file", "path": "mon"}, {"type": "file", "path": "live", "at_end": "pause"}])
    job.run()
    assert "will not be read" not in job.run().stderr
    work.append("mon", events(2, 3))
    assert "mon has records that will not be read" in job.run().stderr


def test_a_generator_with_more_to_make_is_refused(work):
    source = {"type": "generator", "fields": {"ts": "now()"}}
    for _ in range(2):
        work.job(source=source | {"count": 3}).run()
    assert_refused(work.job(source=source | {"count": 4}), "generator")


@pytest.mark.parametrize("path, problem", [("teu", "does not exist"), ("teu*", "matches no file")])
def test_another_path_that_names_nothing_is_a_slip(work, path, problem):
    work.write("mon", events(0, 1))
    file_job(work, "mon").run()
    assert f"{path} {problem}" in file_job(work, path).run(code=2).stderr


def test_a_pipe_in_place_of_a_file_is_refused_for_what_it_is_and_so_is_the_reverse(work):
    from_file, from_pipe = (work.job(name, source={"type": "stdin"}) for name in ("file", "pipe"))
    from_pipe.run(input=events(0, 1))
    with work.write("mon", events(0, 1)).open("rb") as file:
        from_file.run(stdin=file)
        assert "stdin is now a file, but the job read a pipe" in from_pipe.run(stdin=file, code=3).stderr
    assert "stdin is now a pipe, but the job read a file" in from_file.run(input=events(1, 2), code=3).stderr


def test_redirected_standard_input_is_a_file(work):
    job = work.job(source={"type": "stdin"})
    for name in ("mon", "again"):
        with work.write(name, events(0, 3)).open("rb") as file:
            job.run(stdin=file)
    with work.write("tue", events(3, 6)).open("rb") as file:
        assert_refused(job, "stdin", stdin=file)


@pytest.mark.parametrize("count", [3, 5000])
def test_a_pipe_is_refused_unless_it_is_empty_or_brings_what_it_brought(work, count):
    job = work.job(source={"type": "stdin"})
    job.run(input=events(0, count))
    for same in (events(0, count), packed_as(".gz", events(0, count)), b"", None):
        assert "already finished" in job.run(input=same).stderr
    for other in (events(1, count + 1), events(0, count + 1), events(0, count - 1) + events(9000, 9001)):
        assert_refused(job, "stdin", input=other)


def test_it_does_not_wait_for_a_terminal_and_a_signal_ends_its_wait_for_a_pipe(work):
    job = work.job(source={"type": "stdin"})
    job.run(input=events(0, 3))
    keyboard, terminal = pty.openpty()
    assert "already finished" in job.run(stdin=terminal).stderr
    os.close(keyboard)
    os.close(terminal)

    process = job.start(stdin=subprocess.PIPE)
    process.wait_until(lambda: "waiting" in process.stderr)
    process.popen.terminate()
    assert process.popen.wait(60) == 0
    process.popen.stdin.close()
