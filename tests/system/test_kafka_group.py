"""Several processes sharing a topic's partitions, against a real broker."""

import re
import signal

import pytest
from kafka_harness import ORDERS_JOB, Traffic, count_accounted

pytestmark = pytest.mark.kafka

SHORT_SESSIONS = {"session.timeout.ms": "3000", "heartbeat.interval.ms": "300"}


def group_job(work, broker, name, topic, **settings):
    source = broker.endpoint(topic, group=f"{topic}-{name}", properties=SHORT_SESSIONS)
    return work.job(name, **ORDERS_JOB | broker.sinks(3) | settings, source=source)


def held(member):
    """The partitions that it last said it had."""
    latest = dict(re.findall(r"partition (\d+): (taken over|released|fenced)", member.stderr))
    return {int(partition) for partition, news in latest.items() if news == "taken over"}


def await_sharing(broker, job, members, partitions):
    """Waits until each has its share, and every partition has been checkpointed further since."""

    def is_shared():
        assert all(member.running for member in members), [member.stderr for member in members]
        shares = [held(member) for member in members]
        fair = all(len(share) >= partitions // len(members) for share in shares)
        return fair and sorted(number for share in shares for number in share) == list(range(partitions))

    members[0].wait_until(is_shared, "the partitions to be shared", poll_s=0.1)
    before = offsets(broker, job, partitions)
    await_offsets(broker, job, members[0], [max(offset, 0) + 1 for offset in before])


def offsets(broker, job, partitions):
    source = job.settings["source"]
    return broker.committed(source["group"], source["topic"], partitions)


def await_offsets(broker, job, member, least):
    def reached():
        return all(offset >= wanted for offset, wanted in zip(offsets(broker, job, len(least)), least, strict=True))

    member.wait_until(reached, f"offsets {least}", poll_s=0.2)


def finish(broker, job, members, ends):
    await_offsets(broker, job, members[0], ends)
    for member in members:
        member.popen.terminate()
    for member in members:
        assert "differ" not in member.wait().stderr
    return {place: sorted(values) for place, values in broker.written(job).items()}


def test_members_that_die_join_and_freeze_write_each_row_once(work, broker, rng):
    topic = broker.new_topic(8)
    job = group_job(work, broker, "shared", topic)
    with Traffic(broker, topic, 8, rng) as traffic:
        steady, killed, frozen = members = [job.start() for _ in range(3)]
        await_sharing(broker, job, members, 8)
        assert killed.kill()
        await_sharing(broker, job, [steady, frozen], 8)
        added = job.start()
        await_sharing(broker, job, [steady, frozen, added], 8)
        frozen.popen.send_signal(signal.SIGSTOP)
        await_sharing(broker, job, [steady, added], 8)
        said_before = len(frozen.stderr)
        frozen.popen.send_signal(signal.SIGCONT)
        frozen.wait_until(lambda: "fenced" in frozen.stderr[said_before:], "the woken member to be fenced")
        await_sharing(broker, job, [steady, frozen, added], 8)
    ends = traffic.close_windows()
    written = finish(broker, job, [steady, frozen, added], ends)

    alone = group_job(work, broker, "alone", topic)
    assert written == finish(broker, alone, [alone.start()], ends)
    assert all(len(set(values)) == len(values) for values in written.values())
    assert count_accounted(written) == traffic.sent


def test_the_clocks_decisions_follow_a_partition_to_its_next_owner(work, broker, rng):
    """Which records are late depends on when the watermark ticked, and only the journal knows that."""
    topic = broker.new_topic(2)
    periodic = ORDERS_JOB["watermark"] | {"interval": "30ms"}
    job = group_job(work, broker, "job", topic, watermark=periodic, state={"dir": "state", "checkpoint_interval": "1h"})
    with Traffic(broker, topic, 2, rng) as traffic, broker.reader(job.settings["late"]["topic"]) as late:
        first = job.start()
        first.wait_until(lambda: len(late.poll()) > 50, "late records")
        assert first.kill()
    second = job.start("--set", "state.checkpoint_interval=200ms")
    ends = traffic.close_windows()
    second.wait_until(lambda: count_accounted(broker.written(job)) >= traffic.sent, "the last rows")
    assert count_accounted(finish(broker, job, [second], ends)) == traffic.sent

    # Without the shared directory, a member would start from nothing.
    assert "same state directory" in job.run("--state", work / "elsewhere", code=3).stderr
