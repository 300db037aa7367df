"""Damage to the state, the outputs or the input ends in the right output, or in exit 3 naming the file."""

import pytest

from disk import Disk, plant
from harness import read_bytes
from stories import WINDOWS, make_lines, open_story


def flip(path, rng):
    content = bytearray(path.read_bytes() or b"\0")
    content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
    path.write_bytes(content)


HARMS = {
    "deleted": lambda path, rng: path.unlink(),
    "emptied": lambda path, rng: path.write_bytes(b""),
    "truncated": lambda path, rng: path.write_bytes(path.read_bytes()[: rng.randrange(path.stat().st_size or 1)]),
    "flipped": flip,
}
LINES = make_lines(900)


class Paused:
    """A job that has paused after each of the first two thirds of its input, in work/disk."""

    def __init__(self, work, window, live):
        self.work, self.root = work, work / "disk"
        settings = {
            "source": {"type": "file", "path": "input.jsonl", "at_end": "finish"},
            "watermark": {"type": "bounded", "delay": "500ms"},
            "key": ["k"],
            "window": WINDOWS[window],
            "state": {"dir": "state", "checkpoint_interval": "never"},
        }
        work.write("unbroken/input.jsonl", LINES)
        unbroken = work.job("unbroken", **settings)
        unbroken.run()
        self.expected = unbroken.contents()

        self.job = work.job("disk", **settings)
        for part in (LINES[:300], LINES[300:600]):
            work.append("disk/input.jsonl", part)
            self._follow() if live else self.job.run("--set", "source.at_end=pause")
        work.append("disk/input.jsonl", LINES[600:])
        self.tree = Disk(self.root).tree()

    def _follow(self):
        """What a followed file gives is journalled."""
        last_line = self.work.read("disk/input.jsonl")[-60:]
        process = self.job.start("--set", "source.at_end=follow")
        process.wait_until(lambda: any(last_line in read_bytes(path) for path in self.job.state.glob("journal/*")))
        process.stop()

    def check(self, path):
        """After `path` has been harmed. Puts everything back, and returns the exit code."""
        print(path)
        verified = self.work.wmctl("verify", self.job.state, code=None)
        run = self.job.run(code=None)
        assert run.returncode in (0, 3), run.stderr
        if run.returncode == 0:
            assert self.job.contents() == self.expected
            assert "restored checkpoint" in run.stderr
        is_noticed = run.returncode == 3 or "cannot use" in run.stderr
        assert verified.returncode == (3 if is_noticed else 0), verified.stderr + run.stderr
        assert not is_noticed or (path.name in run.stderr and path.name in verified.stderr), (
            verified.stderr + run.stderr
        )
        plant(self.tree, self.root)
        return run.returncode


@pytest.mark.parametrize("coverage", ["sample", pytest.param("all", marks=pytest.mark.faults)])
@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize(("window", "live"), [("sliding", False), ("session", True)])
def test_damage_to_any_state_file(work, rng, record_property, window, live, harm, coverage):
    paused = Paused(work, window, live)
    files = sorted(path for path in paused.job.state.rglob("*") if path.is_file())
    newest = [path for path in files if "0000000002" in str(path) or "journal" in path.parts]
    chosen = files if coverage == "all" else rng.sample(newest, 3)
    for path in chosen:
        HARMS[harm](path, rng)
        paused.check(path)
    record_property("damaged_files", len(chosen))


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_output_is_written_again_from_an_older_checkpoint(work, rng, harm):
    paused = Paused(work, "sliding", live=False)
    for path in paused.job.files():
        HARMS[harm](path, rng)
        assert paused.check(path) == 0


def test_an_output_edited_far_from_its_end_is_noticed(work):
    paused = Paused(work, "sliding", live=False)
    output = paused.job.file()
    output.write_bytes(output.read_bytes().replace(b"count", b"COUNT", 1))
    assert paused.check(output) == 0


def test_input_replaced_after_a_crash_is_refused(work):
    with open_story(work, "file", "sliding") as story:
        story.reset(story.crashed_part_way())
        written = story.outputs()
        work.write("input.jsonl", make_lines(3001))
        assert "input.jsonl has changed" in story.job.run(code=3).stderr
        assert "input.jsonl has changed" in work.wmctl("verify", story.job.state, code=3).stderr
        assert story.outputs() == written


def test_input_replaced_during_a_pause_is_a_rotation_whose_gap_is_reported(work):
    paused = Paused(work, "sliding", live=False)
    work.write("disk/input.jsonl", make_lines(1000))
    assert "input.jsonl has changed" in work.wmctl("verify", paused.job.state, code=3).stderr
    assert "gap in the input: input.jsonl" in paused.job.run().stderr
    assert paused.job.counters()["read"] == 1600


@pytest.mark.parametrize("pattern", ["*.manifest", "*/CURRENT"])
@pytest.mark.parametrize("harm", ["deleted", "flipped"])
def test_with_every_checkpoint_damaged_the_job_does_not_start_empty(work, rng, harm, pattern):
    paused = Paused(work, "sliding", live=False)
    files = sorted(paused.job.state.glob(f"checkpoints/{pattern}"))
    for path in files:
        HARMS[harm](path, rng)
    assert paused.check(files[-1]) == 3
