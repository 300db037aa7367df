"""A kill or a failure at each call that changes a file, in a run and in the recovery after one.

The default tests take a seeded sample of the calls; `tools/test faults` takes them all."""

import itertools
import signal

import pytest

from operator_scripts import SCRIPTS
from stories import ROLLED, WHOLE_FILES, WINDOWS, open_story, script_story, upsert_story

KINDS = ["kill", "torn", "short", "EIO", "ENOSPC"]
PHASES = ["run", "recover"]
STORIES = {"file": {"source": "file"}, "socket": {"source": "socket"}, "rolled": {"source": "file", "output": ROLLED}}


def check_ending(story, process, kind):
    fault = story.fault()
    in_store = [path for path in (fault.path, *fault.path.parents) if ".rocksdb" in path.name]
    if kind in ("kill", "torn"):
        assert process.returncode == -signal.SIGKILL
    elif kind == "short":
        assert process.returncode == 0, process.stderr
    elif in_store:
        # RocksDB shrugs off some failures, such as that of removing a file that it no longer needs.
        assert process.returncode == 0 or (process.returncode == 1 and ".rocksdb" in process.stderr), process.stderr
    else:
        assert process.returncode == 1, process.stderr
        assert fault.path.name in process.stderr


def strike(story, phase, before, kind, at):
    """Returns whether the run got as far as the fault."""
    story.reset(before)
    process = getattr(story, phase)(kind=kind, at=at)
    if not story.fault():
        return False
    print(kind, at, story.fault()._replace(data=None))
    check_ending(story, process, kind)
    seen = story.outputs()
    said = story.finish()
    assert story.outputs() == story.expected
    assert all(story.expected[name].startswith(content) for name, content in seen.items())
    assert "cannot use" not in said and "set-aside" not in said, said
    return True


def strike_everywhere(story, phase, kind):
    """Returns how many points there were."""
    before = story.crashed_part_way() if phase == "recover" else None
    points = next(at for at in itertools.count(1) if not strike(story, phase, before, kind, at)) - 1
    assert points >= 10
    return points


def strike_once(story, phase, kind, rng):
    before = story.crashed_part_way() if phase == "recover" else None
    # How many calls a run makes depends on when its checkpoints fall.
    at = rng.randrange(1, 400)
    while not strike(story, phase, before, kind, at):
        assert at > 1, "the fault never fired"
        at = rng.randrange(1, at // 2 + 1)


@pytest.mark.parametrize("coverage", ["sample", pytest.param("all", marks=pytest.mark.faults)])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("name", STORIES)
def test_a_fault_ends_in_the_unbroken_output(work, rng, record_property, name, window, phase, kind, coverage):
    with open_story(work, window=window, **STORIES[name]) as story:
        if coverage == "all":
            record_property("fault_points", strike_everywhere(story, phase, kind))
        else:
            strike_once(story, phase, kind, rng)


@pytest.mark.parametrize("kind", KINDS)
def test_so_does_one_with_whole_files(work, rng, kind):
    with open_story(work, "file", "sliding", **WHOLE_FILES) as story:
        strike_once(story, rng.choice(PHASES), kind, rng)


@pytest.mark.faults
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("phase", PHASES)
def test_so_does_each_with_whole_files(work, record_property, phase, kind):
    with open_story(work, "file", "sliding", **WHOLE_FILES) as story:
        record_property("fault_points", strike_everywhere(story, phase, kind))


@pytest.mark.parametrize("kind", KINDS)
def test_so_does_one_in_a_script(work, rng, kind):
    strike_once(script_story(work, rng.choice(list(SCRIPTS))), rng.choice(PHASES), kind, rng)


def test_so_does_one_while_upserts_are_read(work, rng, mock_cluster):
    strike_once(upsert_story(work, mock_cluster), rng.choice(PHASES), rng.choice(KINDS), rng)


@pytest.mark.faults
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("phase", PHASES)
def test_so_does_each_while_upserts_are_read(work, record_property, mock_cluster, phase, kind):
    record_property("fault_points", strike_everywhere(upsert_story(work, mock_cluster), phase, kind))


@pytest.mark.faults
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize("name", SCRIPTS)
def test_so_does_each_in_a_script(work, record_property, name, phase, kind):
    record_property("fault_points", strike_everywhere(script_story(work, name), phase, kind))
