"""Power cuts: what was not synced is dropped or torn. A run is recorded once, and then cut before each of its syncs,
when the most is at risk, and at its end.

The default tests take a seeded sample of the cuts; `tools/test faults` takes them all."""

import copy

import pytest

from disk import Cut, Disk
from harness import WMCTL
from operator_scripts import SCRIPTS
from stories import ROLLED, WHOLE_FILES, Crash, open_story, partitioned_story, script_story, upsert_story

SEGMENT_BYTES = 4 << 20

STORIES = {
    "file-sliding": {"source": "file", "window": "sliding"},
    "file-session": {"source": "file", "window": "session"},
    "socket-sliding": {"source": "socket", "window": "sliding"},
    "socket-session": {"source": "socket", "window": "session"},
    "http": {"source": "http", "window": "sliding"},
    "rolled": {"source": "file", "window": "sliding", "output": ROLLED},
    "whole-files": {"source": "file", "window": "sliding", **WHOLE_FILES},
    "two-segments": {"source": "socket", "window": "session", "padding": " " * (SEGMENT_BYTES // 500)},
}

COVERAGE = pytest.mark.parametrize("coverage", ["sample", pytest.param("all", marks=pytest.mark.faults)])


def is_our_sync(call):
    return call.name == "sync" and not any(".rocksdb" in name for name in call.path.parts)


def newest(names, suffix):
    return max((int(name.split(".")[0]) for name in names if name.endswith(suffix)), default=-1)


def checkpoints_in(tree):
    return tree.get("kept", {}).get("state", {}).get("checkpoints", {})


def lose_what_was_not_synced(story, disk):
    """A cut at the end of the run that was just made, which `disk` has not yet been shown."""
    for call in story.calls():
        disk.apply(call)
    story.reset(disk.tree(Cut("none", "none")))


class Cutter:
    def __init__(self, story, rng, coverage):
        self.story, self.rng, self.coverage, self.count = story, rng, coverage, 0
        self.cuts = [Cut("none", "none"), Cut("all", "none"), Cut("last", "all"), Cut("some", "some", rng)]

    def choose(self, items, sample):
        return list(items) if self.coverage == "all" else self.rng.sample(list(items), sample)

    def images(self, disk, calls, sample):
        """Shows `calls` to the disk, and yields what cuts along the way would leave."""
        moments = [i for i, call in enumerate(calls) if is_our_sync(call)]
        chosen = {*self.choose(moments, sample), len(calls)}
        for i in range(len(calls) + 1):
            if i in chosen:
                now = disk.tree()
                seen = {path: disk.read(path) for path in self.story.expected}
                trees = []
                for cut in self.choose(self.cuts, 1):
                    if (tree := disk.tree(cut)) not in trees:
                        print("cut before call", i, cut[:2], [(call.name, call.path) for call in calls[i : i + 1]])
                        trees.append(tree)
                        yield tree, now, Crash(seen, calls[i - 1].record_end if i else 0)
            if i < len(calls):
                disk.apply(calls[i])

    def check(self, disk, sample=2):
        """Cuts the run that was just made, which `disk` has not yet been shown."""
        on_disk = Disk(self.story.root).tree()
        for tree, now, crash in self.images(disk, self.story.calls(), sample):
            left = checkpoints_in(tree)
            assert newest(left, ".manifest") >= newest(checkpoints_in(now), ".newest"), "a commit was lost"
            for name in (name.removesuffix(".manifest") for name in left if name.endswith(".manifest")):
                assert "CURRENT" in left.get(f"{name}.rocksdb", {}), f"manifest {name} has no store"
            self.story.reset(tree)
            said = self.story.finish(crash)
            assert self.story.outputs() == self.story.expected
            assert "cannot use" not in said, said
            self.count += 1
        assert disk.tree() == on_disk, "the shim missed a call"


def cut_a_run(story, rng, coverage):
    """Returns how many cuts were tried."""
    cutter, disk = Cutter(story, rng, coverage), Disk(story.root)
    story.run().wait()
    cutter.check(disk)
    return cutter.count


@COVERAGE
@pytest.mark.parametrize("name", STORIES)
def test_a_power_cut_ends_in_the_unbroken_output(work, rng, record_property, name, coverage):
    with open_story(work, **STORIES[name]) as story:
        record_property("power_cuts", cut_a_run(story, rng, coverage))


@COVERAGE
@pytest.mark.parametrize("name", SCRIPTS)
def test_so_does_one_in_a_script(work, rng, record_property, name, coverage):
    record_property("power_cuts", cut_a_run(script_story(work, name), rng, coverage))


@COVERAGE
def test_so_does_one_while_partitions_are_written(work, rng, record_property, coverage):
    record_property("power_cuts", cut_a_run(partitioned_story(work, 3), rng, coverage))


@COVERAGE
def test_so_does_one_while_upserts_are_read(work, rng, record_property, mock_cluster, coverage):
    record_property("power_cuts", cut_a_run(upsert_story(work, mock_cluster), rng, coverage))


@COVERAGE
def test_so_does_one_in_the_recovery_from_a_kill_that_forestalled_a_sync(work, rng, record_property, coverage):
    with open_story(work, "socket", "session") as story:
        cutter, disk = Cutter(story, rng, coverage), Disk(story.root)
        story.run().wait()
        calls = story.calls()
        # By then it has made each kind of sync.
        early_syncs = [i for i, call in enumerate(calls) if is_our_sync(call)][:30]
        kills = set(cutter.choose(early_syncs, 1))
        for i, call in enumerate(calls):
            if i in kills:
                print("killed before syncing", call.path)
                killed = copy.deepcopy(disk)
                killed.restart()
                story.recover().wait()
                cutter.check(killed)
            disk.apply(call)
        record_property("power_cuts", cutter.count)


@COVERAGE
@pytest.mark.parametrize("outputs", [{}, WHOLE_FILES], ids=["lines", "whole-files"])
def test_so_does_one_during_a_rewind(work, rng, record_property, outputs, coverage):
    state = {"dir": "kept/state", "checkpoint_interval": "1ms", "retain": 1000}
    with open_story(work, "file", "sliding", state=state, **outputs) as story:
        story.run().wait()
        cutter, disk = Cutter(story, rng, coverage), Disk(story.root)
        story.spawn(WMCTL, "rewind", story.job.state, 1).wait()
        cutter.check(disk)
        record_property("power_cuts", cutter.count)


def test_a_checkpoint_of_input_that_waits_its_turn_survives_one(work):
    """Writing a line syncs the journal too, so here an empty source holds every line back."""
    with open_story(work, "file", "sliding") as story:
        work.write("busy.jsonl", [{"ts": ts} for ts in range(10)])
        work.write("empty.jsonl", b"")
        sources = [{"type": "file", "path": f"../{name}.jsonl", "at_end": "follow"} for name in ("busy", "empty")]
        job = story.job = story.job.change(source=sources)
        disk, process = Disk(story.root), story.start()
        process.wait_until(lambda: job.has_checkpointed(1))
        process.stop()
        lose_what_was_not_synced(story, disk)
        work.wmctl("verify", job.state)


@pytest.mark.parametrize("count", [3, 70], ids=["all-open", "more-than-are-kept-open"])
def test_the_partitions_that_a_checkpoint_counts_survive_one(work, count):
    story = partitioned_story(work, count)
    disk = Disk(story.root)
    story.run().wait()
    lose_what_was_not_synced(story, disk)
    assert len(list(story.root.glob("results/parts/k=*"))) == count
    assert story.outputs() == story.expected


def test_an_acknowledged_request_that_gave_no_line_survives_one(work):
    with open_story(work, "http", "sliding") as story:
        disk = Disk(story.root)
        story.post_and_kill("only", [{"ts": 1, "k": 1, "v": 7}])
        lose_what_was_not_synced(story, disk)
        story.post_and_drain("next", [{"ts": 2, "k": 1, "v": 1}])
        assert {row["total"] for row in story.job.rows()} == {8}


def test_an_acknowledged_request_that_spans_two_segments_survives_one(work):
    with open_story(work, "http", "sliding") as story:
        disk = Disk(story.root)
        story.post_and_kill("only", [{"ts": 1, "k": 1, "v": 1, "pad": " " * (SEGMENT_BYTES // 40)}] * 50)
        lose_what_was_not_synced(story, disk)
        assert len(list(story.root.rglob("*.segment"))) == 2
        story.post_and_drain("next", [{"ts": 2, "k": 1, "v": 1}])
        assert {row["total"] for row in story.job.rows()} == {51}


def test_a_torn_tail_of_the_journal_is_gone_for_good_before_more_is_written(work):
    with open_story(work, "http", "sliding") as story:
        story.post_and_kill("first", [{"ts": 1, "k": 1, "v": 7}])
        [segment] = story.root.rglob("*.segment")
        whole = segment.read_bytes()
        segment.write_bytes(whole + b"torn" * 100)
        disk = Disk(story.root)
        story.post_and_kill("second", [{"ts": 2, "k": 1, "v": 1}])
        calls = story.calls()
        appends = (call.name == "write" and call.path == segment and call.offset >= len(whole) for call in calls)
        for call in calls[: list(appends).index(True)]:
            disk.apply(call)
        assert disk.find(segment).safe == whole


@pytest.mark.parametrize("name", ["0000000000.segment", "out.jsonl"])
def test_what_a_failed_sync_left_unwritten_survives_one_after_the_restart(work, monkeypatch, name):
    state = {"dir": "kept/state", "checkpoint_interval": "never"}
    with open_story(work, "file", "sliding", state=state) as story:
        monkeypatch.setenv("FAULT_SYNC_OF", name)
        disk = Disk(story.root)
        story.run(kind="EIO", at=1).wait(1)
        for call in story.calls():
            disk.apply(call)
        disk.restart()
        story.recover().wait()
        [path] = story.root.rglob(name)
        written = path.read_bytes()
        lose_what_was_not_synced(story, disk)
        assert path.read_bytes() == written
        assert story.outputs() == story.expected
        work.wmctl("verify", story.job.state, "--all")


def test_a_savepoint_survives_one_as_soon_as_it_is_made(work):
    with open_story(work, "http", "session") as story:
        story.post_and_kill("only", [{"ts": 1, "k": 1, "v": 7}])
        disk = Disk(story.root)
        story.spawn(WMCTL, "save", story.job.state, story.root / "saved/first").wait()
        lose_what_was_not_synced(story, disk)
        saved = disk.tree()["saved"]["first"]
        assert saved["journal"], "there was no journal to save"
        assert Disk(story.root).tree()["saved"]["first"]["journal"] == saved["journal"]
        work.wmctl("verify", story.root / "saved/first")
