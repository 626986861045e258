"""Runs the Python blocks of each page, in order, in a scratch copy of the examples."""

import re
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
    folder = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (folder / "examples").symlink_to(folder)  # pages may also name files from the repository's root
    script = tmp_path / f"{page.name}.py"
    script.write_text(script_of(page.read_text("utf-8")), "utf-8")
    # A process for each page, since a page may register plugins.
    done = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
