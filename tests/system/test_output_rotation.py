"""Outputs that other programs rotate, move, delete or change: each line ends up in one file, once."""

import bz2
import gzip
import lzma
import os
import pty
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time

import pytest

from events import START_MS, events
from harness import WMSTREAM, json_lines, read_bytes
from sql_jobs import ScriptJob, files

FOLLOW = {"type": "file", "path": "input.jsonl", "at_end": "follow"}
FINISH = ("--set", "source.at_end=finish")
NEVER = {"dir": "state", "checkpoint_interval": "never"}
NO_HISTORY = {"dir": "state", "checkpoint_interval": "1ms", "retain": 1, "history": "0s"}
OUTPUT = {"type": "file", "path": "logs/out.jsonl"}
ROLLED = OUTPUT | {"roll": {"size": "1MiB"}}
DECOMPRESS = {".gz": gzip.decompress, ".xz": lzma.decompress, ".bz2": bz2.decompress}
DIRECTIVES = ["create", "nocreate", "copytruncate", "create\ncompress", "copytruncate\ncompress"]


class Passing:
    """A job that passes numbered events on to work/logs."""

    def __init__(self, work, padding=0, **settings):
        self.work, self.count, self.padding = work, 0, "x" * padding
        work.write("input.jsonl", "")
        self.job = work.job(**{"source": FOLLOW, "output": OUTPUT, "state": NEVER} | settings)
        self.process = None

    def start(self):
        self.process = self.job.start()
        self.process.wait_until(lambda: self.job.holds_lock(self.process) and list(self.work.path.glob("logs/*")))
        return self

    def append(self, count):
        self.work.append("input.jsonl", [e | {"x": self.padding} for e in events(self.count, self.count + count)])
        self.count += count

    def feed(self, count=10):
        self.append(count)
        last = str(START_MS + self.count - 1).encode()
        paths = self.work.path.glob
        self.process.wait_until(lambda: any(last in read_bytes(path)[-4096:] for path in paths("logs/*")), "the lines")

    def rotate(self, directives, hang_up=False):
        script = f"postrotate\nkill -HUP {self.process.pid}\nendscript\n" if hang_up else ""
        configuration = self.work.write(
            "logrotate.conf", f"{self.work / 'logs'}/*.jsonl {self.work / 'logs'}/*.csv {{\n"
            f"rotate 99\nmissingok\n{directives}\n{script}}}\n"
        )  # fmt: skip
        configuration.chmod(0o644)
        self.work.execute(shutil.which("logrotate") or "/usr/sbin/logrotate", "-f", "-s", "status", configuration)

    def texts(self):
        return {
            path.name: DECOMPRESS.get(path.suffix, bytes)(path.read_bytes())
            for path in self.work.path.glob("logs/**/*")
            if path.is_file() and "set-aside" not in path.name
        }

    def finish(self):
        """Returns the numbers in each file that has any, having checked that they are all there once."""
        if self.process.running:
            self.process.stop()
        assert "cannot use" not in self.job.run(*FINISH).stderr or self.may_fall_back
        self.work.wmctl("verify", self.job.state)
        found = {name: [row["n"] for row in json_lines(text)] for name, text in self.texts().items()}
        assert [number for numbers in sorted(found.values()) for number in numbers] == list(range(self.count))
        return {name: numbers for name, numbers in found.items() if numbers}

    may_fall_back = False


@pytest.mark.parametrize("hang_up", [False, True])
@pytest.mark.parametrize("directives", DIRECTIVES)
def test_a_running_job_goes_on_in_a_new_file(work, directives, hang_up):
    passing = Passing(work, state=NO_HISTORY).start()
    for _ in range(2):
        passing.feed()
        passing.rotate(directives, hang_up)
    passing.feed()
    found = passing.finish()
    assert len(found) == 3 and found["out.jsonl"] == list(range(20, 30))
    assert "warning" not in passing.process.stderr


@pytest.mark.parametrize("end", ["stop", "kill", "stop, then kill"])
@pytest.mark.parametrize("directives", DIRECTIVES)
def test_so_does_one_that_was_not_running(work, directives, end):
    passing = Passing(work)
    for method in end.split(", then "):
        passing.start().feed()
        getattr(passing.process, method)()
    passing.rotate(directives)
    passing.append(10)
    assert passing.finish()["out.jsonl"] == list(range(passing.count - 10, passing.count))


@pytest.mark.parametrize(
    "directives", ["compress\ncompresscmd /usr/bin/xz\ncompressext .xz", "dateext", "extension .jsonl"]
)
def test_other_names_and_compressions_are_known(work, directives):
    passing = Passing(work).start()
    passing.feed()
    passing.process.stop()
    passing.rotate(directives)
    passing.append(10)
    assert passing.finish()["out.jsonl"] == list(range(10, 20))


@pytest.mark.parametrize("end", [None, "kill"])
@pytest.mark.parametrize("directives", ["copytruncate", "renamecopy", "create\ncompress"])
def test_copies_are_found_in_an_olddir(work, directives, end):
    passing = Passing(work, state=NO_HISTORY).start()
    passing.feed()
    if end:
        passing.process.kill()
    with passing.process.frozen():
        passing.rotate(f"olddir old\ncreateolddir\n{directives}")
    passing.append(10)
    assert passing.finish()["out.jsonl"] == list(range(10, 20))


def test_but_not_in_another_job_s_directory(work):
    passing = Passing(work).start()
    passing.feed()
    lines = work.read("logs/out.jsonl")
    for name in ("out.jsonl", "out.jsonl.1"):
        work.write(f"logs/other/{name}", lines)
    (work / "logs/out.jsonl").unlink()
    passing.process.stop()
    assert work.read("logs/out.jsonl") == lines


def test_replay_from_an_older_checkpoint_goes_through_several_rotated_files(work):
    passing = Passing(work, state=NEVER | {"retain": 99}).start()
    for _ in range(3):
        passing.feed()
        ids = passing.job.checkpoint_ids()
        passing.rotate("create\ncompress", hang_up=True)
        passing.process.wait_until(lambda ids=ids: passing.job.checkpoint_ids() != ids, "a checkpoint")
    passing.feed()
    passing.process.kill()
    for manifest in sorted(passing.job.state.glob("checkpoints/*.manifest"))[1:]:
        manifest.write_bytes(b"")
    passing.may_fall_back = True
    assert len(passing.finish()) == 4


def numbers_in(directory):
    return sorted(row["n"] for path in directory.rglob("*") if path.is_file() for row in json_lines(read_bytes(path)))


def rotate_by(how, path):
    (shutil.copy2 if how == "copy" else os.rename)(path, f"{path}.1")
    if how == "copy":
        path.write_bytes(b"")


@pytest.mark.parametrize("how", ["move", "copy"])
@pytest.mark.parametrize("checkpointed", [0, 4])
@pytest.mark.parametrize(
    ("partitioning", "rotated"), [("", "*"), ("PARTITIONED BY (k)", "*/*"), ("PARTITIONED BY (k)", "k=0/*")]
)
def test_so_does_replay_into_a_directory(work, partitioning, rotated, checkpointed, how):
    def append(numbers):
        work.append("in.jsonl", [{"k": n % 2, "n": n} for n in numbers])

    tables = files("a", "k INT, n INT", "in.jsonl") + files("b", "k INT, n INT", "logs", after=partitioning)
    job = ScriptJob(work, ".", tables + "INSERT INTO b SELECT * FROM a;", {"state.checkpoint_interval": "never"})
    append(range(checkpointed))
    job.run("--set", "source.at_end=pause")
    append(range(checkpointed, 8))
    process = job.start("--follow")
    process.wait_until(lambda: len(numbers_in(work / "logs")) == 8, "the lines")
    process.kill()
    for path in list(work.path.glob(f"logs/{rotated}")):
        rotate_by(how, path)
    append(range(8, 10))
    job.run()
    assert numbers_in(work / "logs") == list(range(10))


@pytest.mark.parametrize("how", ["move", "copy"])
@pytest.mark.parametrize("checkpointed", [0, 2, 3])
def test_so_does_replay_that_rolls_into_a_rotated_file(work, checkpointed, how):
    """Three lines fill a file."""
    passing = Passing(work, padding=1000, output=OUTPUT | {"roll": {"size": "3500B"}})
    passing.append(checkpointed)
    passing.job.run("--set", "source.at_end=pause")
    passing.start().feed(5 - checkpointed)
    passing.process.kill()
    rotate_by(how, work / "logs/out.000002.jsonl")
    passing.append(1)
    assert passing.finish() == {"out.000001.jsonl": [0, 1, 2], "out.000002.jsonl.1": [3, 4], "out.000003.jsonl": [5]}


def test_the_copies_of_rolled_files_may_be_made_in_any_order(work):
    passing = Passing(work, padding=1000, output=OUTPUT | {"roll": {"size": "3500B"}}).start()
    passing.feed(12)
    passing.process.kill()
    for path in sorted(work.path.glob("logs/*"), reverse=True):
        shutil.copy(path, f"{path}.1")
        path.write_bytes(b"")
    assert len(passing.finish()) == 4


def checkpoint_in_a_replay(work, stretch):
    """Leaves a line in each of three files. Each came of the last record in a stretch of the input."""
    for name in ("logs", "state"):
        shutil.rmtree(work / name, ignore_errors=True)
    passing = Passing(work, where=f"n % {stretch} = {stretch - 1}", state=NEVER | {"retain": 1000}).start()
    passing.feed(3 * stretch)
    passing.process.kill()
    for name, line in zip([".2", ".1", ""], work.read("logs/out.jsonl").splitlines(keepends=True), strict=True):
        work.write(f"logs/out.jsonl{name}", line)
        time.sleep(0.03)  # Files' times are coarse.
    passing.job.run("--set", "source.at_end=pause", "--set", "state.checkpoint_interval=1ms", "--set", "batch_rows=1")
    return passing


@pytest.mark.parametrize("written", [0, 1])
def test_so_does_replay_from_a_checkpoint_that_was_taken_in_a_replay(work, written):
    for stretch in (1000, 10_000, 100_000, 1_000_000):  # Until one is long enough for a checkpoint to land in.
        passing = checkpoint_in_a_replay(work, stretch)
        job, ids = passing.job, passing.job.checkpoint_ids()[1:]
        landed = (id for id in ids if job.show("--checkpoint", id)["counters"]["read"] // stretch == written)
        if chosen := next(landed, None):
            break
    for later in ids[ids.index(chosen) + 1 :]:
        (job.state / f"checkpoints/{later:010}.manifest").write_bytes(b"")
    assert f"restored checkpoint {chosen}:" in job.run(*FINISH).stderr
    assert [text.count(b"\n") for text in passing.texts().values()] == [1, 1, 1]


@pytest.mark.parametrize("running", [True, False])
def test_lines_that_come_between_the_copy_and_the_truncation_are_written_again(work, running):
    passing = Passing(work).start()
    passing.feed()
    copied = work.read("logs/out.jsonl")
    passing.feed()
    if not running:
        passing.process.kill()
    work.write("logs/out.jsonl.1", work.read("logs/out.jsonl")[: len(copied) + 7])
    work.write("logs/out.jsonl", "")
    passing.append(10)
    assert passing.finish() == {"out.jsonl.1": list(range(10)), "out.jsonl": list(range(10, 30))}


@pytest.mark.parametrize("rounds", [4, pytest.param(40, marks=pytest.mark.slow)])
@pytest.mark.parametrize("directives", DIRECTIVES)
def test_a_busy_job_is_rotated_and_killed(work, rng, directives, rounds):
    passing, done = Passing(work, state={"dir": "state", "checkpoint_interval": "20ms"}).start(), threading.Event()

    def append_steadily():
        while not done.wait(0.0005):
            passing.append(3)

    feeder = threading.Thread(target=append_steadily)
    feeder.start()
    try:
        for _ in range(rounds):
            size = len(work.read("logs/out.jsonl"))
            passing.process.wait_until(lambda size=size: len(work.read("logs/out.jsonl")) > size + 2000, "more lines")
            passing.rotate(directives)
            if rng.random() < 0.3:
                passing.process.kill()
                passing.start()
    finally:
        done.set()
        feeder.join()
    assert len(passing.finish()) >= rounds


@pytest.mark.parametrize("end", [None, "stop", "kill"])
def test_each_file_of_csv_has_the_header(work, end):
    passing = Passing(work, output={"type": "file", "path": "logs/out.csv"}).start()
    passing.feed(2)
    if end:
        getattr(passing.process, end)()
    passing.rotate("create")
    (passing.start() if end else passing).feed(2)
    passing.process.stop()
    lines = [f'{START_MS + number},{number},""\n' for number in range(4)]
    assert passing.texts() == {
        "out.csv.1": "".join(["ts,n,x\n", *lines[:2]]).encode(),
        "out.csv": "".join(["ts,n,x\n", *lines[2:]]).encode(),
    }


def replace(path):
    path.with_name("other").write_text("not the job's\n")
    path.with_name("other").replace(path)


HARMS = {
    "deleted": lambda path: path.unlink(),
    "directory deleted": lambda path: shutil.rmtree(path.parent),
    "emptied": lambda path: path.write_bytes(b""),
    "shortened": lambda path: os.truncate(path, 50),
    "replaced": replace,
    "overwritten": lambda path: path.write_bytes(path.read_bytes().replace(b"1", b"2", 1)),
    "appended to": lambda path: path.write_bytes(path.read_bytes() + b"note\n"),
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("output", [OUTPUT, ROLLED], ids=["plain", "rolled"])
def test_a_file_that_is_lost_under_the_job_is_written_again(work, output, harm):
    passing = Passing(work, output=output, state=NO_HISTORY).start()
    passing.feed()
    [path] = work.path.glob("logs/*")
    with passing.process.frozen():
        HARMS[harm](path)
    passing.feed()
    assert passing.finish() == {path.name: list(range(20))}
    assert re.search(f"warning: .*{path.name}", passing.process.stderr)
    assert harm != "replaced" or work.read(f"{path}.set-aside") == b"not the job's\n"


@pytest.mark.parametrize("sink", ["late", "rejected"])
def test_so_is_one_that_has_no_more_lines_coming(work, sink):
    work.write("input.jsonl", [{"ts": 100}, {"ts": 1}, "not JSON"])
    job = work.job(source=FOLLOW, window={"type": "tumbling", "size": "10ms"}, state=NO_HISTORY)
    process = job.start()
    process.wait_until(lambda: job.has_checkpointed(3))
    before = job.contents()
    job.file(sink).unlink()
    process.wait_until(lambda: job.contents() == before, "the file to come back")
    job.file(sink).unlink()
    process.stop()
    assert job.contents() == before


def test_a_rolled_file_that_is_moved_does_not_have_its_name_used_again(work):
    passing = Passing(work, output=ROLLED).start()
    passing.feed()
    (work / "logs/out.000001.jsonl").rename(work / "logs/taken")
    passing.feed()
    assert passing.finish() == {"taken": list(range(10)), "out.000002.jsonl": list(range(10, 20))}


def test_a_large_file_that_is_emptied_stops_the_job_before_a_checkpoint_counts_it(work):
    passing = Passing(work, padding=1000).start()
    passing.feed(3000)
    work.write("logs/out.jsonl", "")
    passing.append(10)
    assert "out.jsonl was truncated" in passing.process.wait(1).stderr
    assert passing.finish() == {"out.jsonl": list(range(3010))}


@pytest.mark.parametrize("harm", ["deleted", "emptied"])
def test_lines_that_no_checkpoint_can_write_again_need_not_cost_the_state(work, harm):
    passing = Passing(work, state=NO_HISTORY, rejected=None).start()
    work.append("input.jsonl", ["not JSON"])
    passing.feed()
    passing.process.stop()
    for name in ("logs/out.jsonl", "state/rejected.jsonl"):
        HARMS[harm](work / name)
    passing.append(10)
    assert "wmctl save" in passing.job.run(*FINISH, code=3).stderr
    assert "rejected.jsonl is missing or empty" in work.wmctl("save", passing.job.state, "saved").stderr
    passing.job.run("--state", "saved", *FINISH)
    assert [row["n"] for row in passing.job.rows()] == list(range(10, 20))


def test_no_checkpoint_counts_lines_that_standard_output_took_to_a_deleted_file(work):
    work.write("input.jsonl", events(0, 10))
    job = work.job(source=FOLLOW, output={"type": "stdout"}, state=NO_HISTORY)
    with open(work / "redirected", "wb") as redirected:
        process = job.start(stdout=redirected)
    process.wait_until(lambda: job.has_checkpointed(10))
    with process.frozen():
        (work / "redirected").unlink()
        work.append("input.jsonl", events(10, 20))
    assert "has been deleted" in process.wait(1).stderr
    with tempfile.TemporaryFile() as nameless:
        job.run(*FINISH, stdout=nameless)
        nameless.seek(0)
        assert [row["n"] for row in json_lines(nameless.read())] == list(range(10, 20))


@pytest.mark.parametrize("directives", ["create\ncompress", "copytruncate"])
def test_a_large_file_is_rotated(work, directives):
    passing = Passing(work, padding=1000).start()
    passing.feed(3000)
    with passing.process.frozen():
        passing.rotate(directives)
    passing.feed()
    assert passing.finish()["out.jsonl"] == list(range(3000, 3010))


def test_an_earlier_job_s_rotated_file_does_not_stand_in_for_a_new_job_s_lines(work):
    passing = Passing(work).start()
    passing.feed()
    passing.process.stop()
    passing.rotate("create")
    passing.job.run("--fresh", *FINISH)
    assert work.read("logs/out.jsonl") == work.read("logs/out.jsonl.1") != b""


def test_a_rewind_does_not_go_back_past_a_rotation(work):
    passing = Passing(work).start()
    passing.feed()
    passing.process.stop()
    passing.rotate("create")
    passing.start().feed(20)
    passing.process.stop()
    before = passing.texts()
    assert "has been rotated" in work.wmctl("rewind", passing.job.state, 1, code=3).stderr
    assert passing.texts() == before


def test_a_hang_up_stops_the_job_only_if_its_terminal_has_gone(work):
    passing = Passing(work)
    keyboard, terminal = pty.openpty()
    passing.process = work.spawn(WMSTREAM, "run", passing.job.path, stdin=terminal, stdout=subprocess.DEVNULL)
    os.close(terminal)
    passing.feed()
    passing.process.popen.send_signal(signal.SIGHUP)
    passing.feed()
    os.close(keyboard)
    passing.process.stop(signal.SIGHUP)
    assert passing.job.counters()["read"] == 20
