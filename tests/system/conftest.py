"""Fixtures for the system tests. A failure is reported with its seed and what the last programs said."""

import collections
import os
import random

import pytest

pytest.register_assert_rewrite("harness", "stories", "kafka_harness", "kafka_servers", "oracle")

from avro_scripts import Scripts  # noqa: E402
from harness import Workspace  # noqa: E402
from kafka_harness import MockCluster  # noqa: E402
from kafka_servers import SETUPS, Servers  # noqa: E402
from postgres_server import Server  # noqa: E402
from web_servers import Registry  # noqa: E402

PROCESSES_REPORTED = 3


@pytest.fixture
def work(tmp_path, tmp_path_factory):
    """A directory to work in. Programs still running there when the test ends are killed."""
    workspace = Workspace(tmp_path, tmp_path_factory.mktemp("logs"))
    yield workspace
    workspace.close()


@pytest.fixture
def seed():
    """The same on every run, unless WMSTREAM_SEED gives another number or says `random`."""
    setting = os.environ.get("WMSTREAM_SEED", "1")
    return random.randrange(2**32) if setting == "random" else int(setting)


@pytest.fixture
def rng(seed, request):
    """A random number generator of the test's own: each parameter of a test gets a different one."""
    return random.Random(f"{seed} {request.node.name}")


@pytest.fixture(scope="session", params=["kafka3", pytest.param("kafka4", marks=pytest.mark.slow)])
def servers(tmp_path_factory, request):
    servers = Servers(tmp_path_factory.mktemp("kafka"), *SETUPS[request.param])
    yield servers
    servers.stop()


@pytest.fixture
def broker(servers):
    """A real Kafka cluster, for tests marked `kafka`. They share it, and each finds every broker running."""
    servers.start()
    return servers


@pytest.fixture(scope="session")
def postgres_server():
    server = Server()
    yield server
    server.close()


@pytest.fixture
def postgres(postgres_server):
    """A real PostgreSQL server. Tests share it, and each finds it running."""
    postgres_server.start()
    return postgres_server


@pytest.fixture
def database(postgres):
    """An empty one of the test's own."""
    return postgres.create_database()


@pytest.fixture
def mock_cluster():
    cluster = MockCluster()
    yield cluster
    cluster.close()


@pytest.fixture
def registry():
    with Registry() as server:
        yield server


@pytest.fixture
def avro(work, mock_cluster, registry):
    return Scripts(work, mock_cluster, registry)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Only one Kafka cluster is up at a time, and each is set up once."""
    items.sort(key=lambda item: item.callspec.params.get("servers", "") if hasattr(item, "callspec") else "")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    fixtures = getattr(item, "funcargs", None) or {}
    if not report.failed:
        return
    if "work" in fixtures:
        for process in fixtures["work"].processes[-PROCESSES_REPORTED:]:
            report.sections.append(("standard error", f"{process}\n{process.stderr[-4000:]}"))
    if "seed" in fixtures:
        report.sections.append(("to replay", f"WMSTREAM_SEED={fixtures['seed']} tools/test '{item.nodeid}'"))


def pytest_terminal_summary(terminalreporter):
    """Adds up what the tests have counted with record_property, such as the fault points that they tried."""
    totals = collections.Counter()
    for report in terminalreporter.stats.get("passed", []):
        totals.update(dict(report.user_properties))
    for name, total in totals.items():
        terminalreporter.write_line(f"{name.replace('_', ' ')}: {total:,}")
