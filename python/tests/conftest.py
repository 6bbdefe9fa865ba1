"""What the tests share. `scripts/test-python` puts the package, `rocpd` and the trace writer within reach."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import rocpd

REPOSITORY = Path(__file__).parents[2]
SAMPLE = REPOSITORY / "examples/sample.db"
SLOWER = REPOSITORY / "examples/sample-slower.db"


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def traces(tmp_path_factory):
    """The files that traces/main.rs describes."""
    directory = tmp_path_factory.mktemp("traces")
    subprocess.run(["python-test-traces", directory], check=True)
    return directory


@pytest.fixture(scope="session")
def rank_files(traces):
    return sorted((traces / "ranks").iterdir())


@pytest.fixture(scope="session")
def shared():
    """Real traces, and the outputs expected of them."""
    if not os.environ.get("ROCPD_SHARED"):
        pytest.skip("needs the real traces, and ROCPD_SHARED is not set")
    directory = Path(os.environ["ROCPD_SHARED"])
    assert directory.is_dir(), f"ROCPD_SHARED is set, and {directory} is missing"
    return directory


@pytest.fixture
def sample():
    return rocpd.open(SAMPLE)


def lack(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def run(*args, status=0, **options):
    done = subprocess.run(list(map(str, args)), capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stderr
    return done


def cli(*args, **options):
    return run("rocpd", *args, **options)


def python(*args, **options):
    return run(sys.executable, *args, **options)


def contents(directory):
    files = (path for path in Path(directory).rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in files}
