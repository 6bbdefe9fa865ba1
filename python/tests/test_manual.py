"""Runs the notebooks, and the manual's ```python blocks."""

import re
import shutil

import nbclient
import nbformat
import pytest

from conftest import REPOSITORY, python, run


def blocks(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))


PAGES = [page for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")] if blocks(page, "python")]


@pytest.fixture(autouse=True)
def examples(scratch_directory):
    shutil.copytree(REPOSITORY / "examples", "examples")


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_page(page):
    # The Python may read what the page's commands write.
    run("bash", "-ec", blocks(page, "sh").replace("cargo run --release --", "rocpd"))
    python("-c", blocks(page, "python"))


@pytest.mark.parametrize(
    ("name", "shown", "count"), [("explore-parquet", "image/png", 3), ("find-a-stall", "text/html", 3)]
)
def test_notebook(name, shown, count, monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(f"examples/{name}.ipynb", as_version=4)
    nbclient.execute(notebook, cwd="examples", timeout=120)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum(shown in output.get("data", {}) for output in outputs) == count
    assert [output for output in outputs if "Notice" in output.get("text", "")] == []
