"""`rocpd.distributed`, on a real scheduler with two worker processes."""

import os
import shutil
import signal
import threading
from pathlib import Path

import dask
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import rocpd
import rocpd.distributed

from conftest import SAMPLE, contents


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"dashboard_address": None, "local_directory": tmp_path_factory.mktemp("dask")}
    # A cluster drops a worker that is absent that long after its death, as one that was killed again may be.
    settings = {"distributed.scheduler.allowed-failures": 1, "distributed.deploy.lost-worker-timeout": "1h"}
    with (
        dask.config.set(settings),
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def whole(rank_files):
    assert len(rank_files) == 256
    return rocpd.open(rank_files)


@pytest.fixture
def killed_worker(client, tmp_path):
    """The first worker to start its 40th task is killed in the course of it."""
    witness = tmp_path / "killed"

    class Kill(WorkerPlugin):
        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 40 and not witness.exists():
                witness.touch(exist_ok=False)
                threading.Timer(0.005, os.kill, [os.getpid(), signal.SIGKILL]).start()

    before = set(client.run(os.getpid).values())
    client.register_plugin(Kill(), name="kill")
    yield
    client.wait_for_workers(2, timeout=60)
    client.unregister_worker_plugin("kill")
    assert len(before - set(client.run(os.getpid).values())) == 1


def assert_same_tables(ours, expected):
    assert list(ours) == list(expected)
    for name, table in expected.items():
        for row, expected_row in zip(ours[name].to_pylist(), table.to_pylist(), strict=True):
            deviation, expected_deviation = (one.pop("STD_DEV", None) or 0 for one in (row, expected_row))
            assert deviation == pytest.approx(expected_deviation, rel=1e-12)
            assert row == expected_row


def test_the_dataset_is_the_same_though_a_worker_is_killed(traces, whole, killed_worker):
    written = rocpd.distributed.to_dataset(traces / "ranks", "cluster", "run")
    assert len(written) == len(whole.to_dataset("single", "run"))
    assert {name: data for name, data in contents("cluster").items() if name[0] != "."} == contents("single")


def test_the_summary_is_the_same_though_a_worker_is_killed(rank_files, whole, killed_worker):
    ours = rocpd.distributed.summary(rank_files, domains=True)
    assert ours["kernels_summary"]["Calls"].to_pylist() == [4 * 256, 4 * 256]
    assert_same_tables(ours, whole.summary(domains=True))


def test_ranks_are_the_same_though_a_worker_is_killed(rank_files, whole, killed_worker):
    ours = rocpd.distributed.ranks(rank_files)
    assert ours == whole.ranks()
    assert ours["ranks"][ours["straggler"]]["rank"] == "77"


def test_overviews_are_the_same(client, rank_files):
    assert (
        rocpd.distributed.overviews(rank_files[::16], client=client)
        == rocpd.open(rank_files[::16]).overviews()
    )


@pytest.mark.parametrize("options", [{"by_rank": True, "domains": True}, {"categories": ["HIP", "KERNEL"]}])
def test_unlike_traces_add_up(client, shared, traces, rank_files, options):
    paths = [SAMPLE, traces / "odd.db", *rank_files[:3], *(shared / "traces").glob("[aks]*.db")]
    with pytest.warns(rocpd.Notice, match="suspect rows") as caught:
        assert_same_tables(rocpd.distributed.summary(paths, **options), rocpd.open(paths).summary(**options))
    assert str(caught[0].message) == str(caught[1].message)


def test_bad_ranks_are_named_and_the_others_finish(client, rank_files, tmp_path):
    good = rank_files[:6]
    Path("cut.db").write_bytes(rank_files[6].read_bytes()[:20_000])
    shutil.copy(good[0], "twin.db")
    with pytest.raises(rocpd.distributed.RanksFailed) as caught:
        rocpd.distributed.summary(["cut.db", *good, good[1], "absent.db", "twin.db"])
    reasons = {"absent.db": "no such file", "cut.db": "cut off", "twin.db": "both hold the recording"}
    assert [path.name for path in caught.value.failures] == list(reasons)
    for name, reason in reasons.items():
        message = caught.value.failures[tmp_path / name]
        assert name in message and reason in message and message in str(caught.value)
    assert_same_tables(caught.value.result, rocpd.open(good).summary())

    with pytest.raises(rocpd.distributed.RanksFailed, match="cut.db"):
        rocpd.distributed.to_dataset(["cut.db", *good], "out", "run")
    assert sorted(os.listdir("out/kernels/run=run")) == [f"rank={rank}" for rank in range(6)]


def test_a_failure_of_the_users_function_is_named_too(client, rank_files):
    def kernels(trace):
        return trace.count("kernels") // (trace.paths != [rank_files[1]])

    with pytest.raises(rocpd.distributed.RanksFailed, match="001.db: ZeroDivisionError") as caught:
        rocpd.distributed.map_ranks(kernels, rank_files[:3])
    assert caught.value.result == {rank_files[0]: 8, rank_files[2]: 8}


def test_a_rank_that_kills_its_workers_takes_no_other_with_it(client, rank_files):
    def kernels(trace):
        return os._exit(1) if trace.paths == [rank_files[0]] else trace.count("kernels")

    with pytest.raises(rocpd.distributed.RanksFailed, match="000.db: every worker") as caught:
        rocpd.distributed.map_ranks(kernels, rank_files[:4])
    assert caught.value.result == dict.fromkeys(rank_files[1:4], 8)
    client.wait_for_workers(2, timeout=60)
