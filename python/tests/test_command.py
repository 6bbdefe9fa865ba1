"""The command line inside an interpreter, and how little either of them needs."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import rocpd

from conftest import REPOSITORY, SAMPLE, SLOWER, cli, contents, python, run


def test_python_m_rocpd_is_the_command():
    for args, status in [(["summary", "-i", SAMPLE], 0), (["query"], 2), (["info", "-i", __file__], 1)]:
        ours, binary = python("-m", "rocpd", *args, status=status), cli(*args, status=status)
        assert (ours.stdout, ours.stderr) == (binary.stdout, binary.stderr)
    assert f"version: {rocpd.__version__}\n" in python("-m", "rocpd", "--version").stdout


def test_a_script_is_known_by_its_name():
    Path("rocpd2csv").write_text("import sys, rocpd._command; sys.exit(rocpd._command.main())")
    python("rocpd2csv", "-i", SAMPLE, "-d", "out")
    assert "out_kernel_trace.csv" in contents("out")


def test_the_wheel_declares_every_program():
    declared = (REPOSITORY / "pyproject.toml").read_text()
    programs = ["rocpd", *(source.stem for source in (REPOSITORY / "cli/src/bin").glob("*.rs"))]
    assert [name for name in programs if f'{name} = "rocpd._command:main"' not in declared] == []


def test_ctrl_c_ends_the_command_and_leaves_nothing(rank_files):
    command = [sys.executable, "-m", "rocpd", "convert", "-i", *rank_files[:64], "-f", "parquet"]
    with subprocess.Popen(
        [*command, "--dataset", "out", "--run", "a"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(Path("out").glob("*/*")):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", -signal.SIGINT)
    assert contents("out") == {}


# Without its site packages, an interpreter has no pyarrow, pandas or otf2.
@pytest.mark.parametrize(
    "command",
    [
        "convert -f csv parquet pftrace",
        "query --query VALUES(1) --format html",
        "summary -f md",
        "analyze",
        "merge",
        "package",
    ],
)
def test_commands_need_no_other_package(command):
    done = python("-S", "-m", "rocpd", *command.split(), "-i", SAMPLE, SLOWER, env=bare_environment())
    assert done.stdout or contents(".")


def test_the_module_needs_no_other_package_nor_rocm():
    script = f"""
import importlib.util, rocpd
assert not importlib.util.find_spec("pyarrow")
data = rocpd.connect({str(SAMPLE)!r})
rocpd.write_csv(data)
print(*rocpd.execute(data, "SELECT COUNT(*) FROM kernels").fetchone())
"""
    assert int(python("-S", "-c", script, env=bare_environment()).stdout) == rocpd.open(SAMPLE).count(
        "kernels"
    )
    assert "rocpd[distributed]" in python("-S", "-c", "import rocpd.distributed", status=1).stderr


def test_the_binary_needs_no_python():
    binary = shutil.which("rocpd")
    assert "gemm" in run(binary, "summary", "-i", SAMPLE, env={"PATH": ""}).stdout
    for file in binary, rocpd._native.__file__:
        libraries = run("ldd", file).stdout
        assert "libc.so" in libraries
        assert [
            name for name in ("python", "sqlite", "hsa", "hip", "otf2") if f"lib{name}" in libraries
        ] == []


def bare_environment():
    return {name: os.environ[name] for name in ("PYTHONPATH", "LD_LIBRARY_PATH") if name in os.environ}


def test_a_traced_program_inherits_nothing_from_the_interpreter():
    args = ["trace", "-d", ".", "--", "sh", "-c", "grep -E '^Sig(Ign|Blk)' /proc/self/status; exit 7"]
    # glibc's posix_spawn sets its own two signals, 32 and 33, to be ignored, and its fork does not.
    ours, expected = (
        [int(mask, 16) & ~(0b11 << 31) for mask in run.stdout.split()[1::2]]
        for run in (python("-m", "rocpd", *args, status=7), cli(*args, status=7))
    )
    assert ours == expected and len(ours) == 2
