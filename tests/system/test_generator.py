"""The `generator` source."""

import time
import uuid

import pytest

from events import await_count

FIELDS = {"id": "uuid()", "uid": "int(-1, 2)", "kind": "choice('a,''b', \"c\", as is, 7, 007, true)", "ts": "now()"}


def generator_job(work, directory=".", **source):
    return work.job(directory, source={"type": "generator", "rate": 0, "fields": FIELDS} | source)


def without_time(job):
    return [row | {"ts": None} for row in job.rows()]


def test_fields_take_every_value_that_they_may_and_no_other(work):
    job = generator_job(work, count=1000, at_end="finish")
    job.run()
    rows = job.rows()
    assert len({row["id"] for row in rows}) == 1000
    assert all(str(uuid.UUID(row["id"], version=4)) == row["id"] for row in rows)
    assert {row["uid"] for row in rows} == {-1, 0, 1, 2}
    assert {row["kind"] for row in rows} == {"a,'b", "c", "as is", 7, "007", True}


def test_times_lag_the_clock_by_no_more_than_the_disorder(work):
    job = generator_job(work, count=1000, disorder="1h", at_end="finish")
    before_ms = time.time_ns() // 10**6
    job.run()
    times = [row["ts"] for row in job.rows()]
    assert before_ms - 3_600_000 <= min(times) < before_ms - 3_000_000
    assert max(times) <= time.time() * 1000
    assert times != sorted(times)


def test_records_depend_on_the_seed_alone_through_kills(work):
    unbroken, other = (generator_job(work, f"seed{seed}", count=600, seed=seed, at_end="finish") for seed in (1, 2))
    unbroken.run()
    other.run()
    job = generator_job(work, count=600, seed=1, rate=2000, at_end="follow")
    for count in (100, 300, 600):
        process = job.start()
        await_count(process, job, count)
        assert process.kill()
    assert without_time(job) == without_time(unbroken) != without_time(other)


def test_no_record_comes_before_its_time(work):
    job = generator_job(work, rate=0.0001)
    process = job.start()
    await_count(process, job, 1)
    process.wait_until(lambda: job.has_checkpointed(1))
    process.stop()
    assert len(job.rows()) == 1


@pytest.mark.parametrize(
    "field", ["random()", "int(1)", "int(2, 1)", "int(0.5, 2)", "int(0, 1e30)", "choice()", "choice('a)", "now() + 1"]
)
def test_a_bad_field_is_refused_by_name(work, field):
    job = generator_job(work, fields={"ts": "now()", "bad": field})
    assert "source.fields.bad" in job.run(code=2).stderr
    assert not job.state.exists()
