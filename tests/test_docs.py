"""Runs the examples of each page, in order, in a scratch copy of the example studies."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def script_of(text):
    """The page with all but its Python blanked, so that a traceback gives the page's own lines."""
    lines = [""] * text.count("\n")
    for block in BLOCK.finditer(text):
        first = text.count("\n", 0, block.start(2))
        for offset, line in enumerate(block[2].splitlines()):
            lines[first + offset] = line.removeprefix(block[1])
    return "\n".join(lines)


def test_blocks_keep_their_lines():
    page = "Text\n```python\na = 1\n```\n```sh\nls\n```\n- item\n  ```python\n  b = a\n  ```\n"
    assert script_of(page).split("\n") == ["", "", "a = 1", *[""] * 6, "b = a", ""]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_page_runs(page, tmp_path):
    folder = shutil.copytree(ROOT / "examples", tmp_path / "clone/examples").parent
    script = tmp_path / f"{page.name}.py"
    script.write_text(script_of(page.read_text("utf-8")), "utf-8")
    if page.name == "tutorial.md":
        for command in re.findall(r"^ratecraft .*", page.read_text("utf-8"), re.MULTILINE):
            subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=folder, check=True)
    # A process for each page, since a page may register plugins.
    done = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_reference_is_current():
    written = "\n".join(runpy.run_path(str(ROOT / "docs/write_reference.py"))["lines"]())
    assert (ROOT / "docs/reference.md").read_text("utf-8") == written, "run `make docs`"


def test_the_site_builds_with_no_broken_link(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Tutorial" in (tmp_path / "tutorial.html").read_text("utf-8")
