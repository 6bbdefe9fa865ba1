"""`convert --dataset`, and the programs that read it."""

import shutil
import subprocess
from pathlib import Path

import dask.dataframe as dd
import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest

import rocpd

from conftest import SAMPLE, cli, contents

ODD_RUN = "fix/gemm=2 é"


def convert(files, directory, run):
    return ["convert", "-i", *files, "-f", "parquet", "--dataset", directory, "--run", run]


@pytest.fixture(scope="module")
def files(rank_files):
    """Twelve ranks, of three nodes and as many schema versions."""
    return rank_files[:24:2]


@pytest.fixture(scope="module")
def dataset(files, tmp_path_factory):
    directory = tmp_path_factory.mktemp("dataset")
    cli(*convert(files, directory, "base"))
    cli(*convert(files[:2], directory, ODD_RUN))
    return directory


def with_duckdb(view, run, rank):
    source = "read_parquet(? || '/**/*.parquet', hive_partitioning = true)"
    query = f"SELECT duration FROM {source} WHERE run = ? AND rank = ?"
    return [duration for (duration,) in duckdb.execute(query, [str(view), run, rank]).fetchall()]


def with_polars(view, run, rank):
    return pl.scan_parquet(view).filter(run=run, rank=rank).collect()["duration"].to_list()


def with_dask(view, run, rank):
    frame = dd.read_parquet(view, filters=[("run", "==", run), ("rank", "==", rank)])
    return list(frame.compute()["duration"])


@pytest.mark.parametrize("read", [with_duckdb, with_polars, with_dask])
def test_a_reader_opens_only_the_partition_asked_for(dataset, rank_files, read):
    def expected(rank):
        return rocpd.open(rank_files[rank]).table("kernels")["duration"].to_pylist()

    view = shutil.copytree(dataset / "kernels", Path("kernels").absolute())
    assert read(view, ODD_RUN, 2) == expected(2)

    # Every reader takes the schema from the first file. All the rest are spoilt, but for one.
    for file in view.glob("*/*/*.parquet"):
        if not file.match("run=base/rank=0/*") and not file.match("run=base/rank=18/*"):
            file.write_bytes(b"spoilt" * 10)
    assert read(view, "base", 18) == expected(18)
    with pytest.raises(Exception, match="(?i)parquet"):
        read(view, "base", 20)


def test_nodes_convert_at_the_same_time(files, dataset):
    # The last two overlap with the others, as a retry does whose first attempt still runs.
    shares = [files[:4], files[4:8], files[8:], files[:4], files[6:10]]
    nodes = [subprocess.Popen(["rocpd", *convert(share, "out", "base")]) for share in shares]
    assert [node.wait() for node in nodes] == [0] * len(nodes)
    assert contents("out") == {name: data for name, data in contents(dataset).items() if "run=base" in name}
    assert not list(Path("out").rglob(".*"))


@pytest.mark.filterwarnings("ignore::rocpd.Notice")
def test_a_retry_changes_nothing_and_all_versions_share_a_schema(shared):
    names = ["versions", "systems-no-uuid.db", "legacy-appended.rpd", "kernels-only.db"]
    inputs = [SAMPLE, *(shared / "traces" / name for name in names)]
    cli(*convert(inputs, "out", "base"), "--analysis")
    first = contents("out")
    for one in reversed(inputs):
        rocpd.open(one).to_dataset("out", "base", analysis=True)
    # The tables that join ranks cover those that are converted together.
    changed = {path.split("/")[0] for path, _ in contents("out").items() ^ first.items()}
    assert changed <= {"collectives", "job_path", "rank_steps", "ranks"}

    assert {"kernels", "counters_collection", "critical_path"} <= {
        view.name for view in Path("out").iterdir()
    }
    for view in Path("out").iterdir():
        schemas = [pq.read_schema(file) for file in view.rglob("*.parquet")]
        assert all(schema == schemas[0] for schema in schemas), view
        assert not {"run", "rank"} & set(schemas[0].names), view


def test_a_killed_writer_leaves_nothing_where_readers_look(rank_files, dataset):
    shutil.copytree(dataset, "out")
    before = contents("out")
    with subprocess.Popen(["rocpd", *convert(rank_files[:64], "out", "next")]) as writer:
        while writer.poll() is None and not any(Path("out").glob("**/.rocpd-*/*")):
            pass
        writer.kill()
    left = contents("out").keys() - before.keys()
    assert left and all(name.startswith(".rocpd-") and not name.endswith(".parquet") for name in left)


def test_a_damaged_rank_leaves_the_dataset_as_it_was(files, dataset):
    shutil.copytree(dataset, "out")
    Path("cut.db").write_bytes(files[0].read_bytes()[:20_000])
    assert "cut.db" in cli(*convert([*files, "cut.db"], "out", "next"), status=1).stderr
    assert contents("out") == contents(dataset)
