"""The stored outputs, and the tools that make the README and the site from them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tools import api, figures, links, notebooks, site

ROOT = Path(__file__).parent.parent


def test_stored_outputs_hold_no_errors_widgets_progress_bars_or_local_paths():
    unwanted = re.compile(r'jupyter\.widget|"output_type": "error"|"name": "stderr"|it/s\]|site-packages')
    local = re.compile(rf"{re.escape(str(ROOT))}/|(?<![\w.])/(tmp|home|root|Users|var)/")
    found = []
    for path in notebooks(ROOT / "nbs"):
        notebook = json.loads(path.read_bytes())
        text = json.dumps([notebook["metadata"], [cell.get("outputs") for cell in notebook["cells"]]])
        text = re.sub(r'"image/png": "[^"]*"', "", text)
        found += [f"{path.name}: {match[0]}" for pattern in (unwanted, local) if (match := pattern.search(text))]
    assert not found


def test_the_link_check_finds_missing_files_and_anchors(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "index.html").write_text('<h1 id="top"></h1><a href="a/b.html"></a><a href="https://example.org"></a>')
    (tmp_path / "a/b.html").write_text('<a href="../#top"></a><a href="../index.html#gone"></a><img src="c.png">')
    assert links.broken(tmp_path) == ["a/b.html: ../index.html#gone", "a/b.html: c.png"]


def test_outlines_keep_signatures_and_comments_and_drop_bodies():
    source = (
        'class A:\n    "Doc."\n\n    def f(\n        self,  # why\n    ):\n        return 1\n\n    def _g(self): ...'
    )
    ((_, text),) = api.outlines(source + "\n\n_private = 1")
    assert text == 'class A:\n    "Doc."\n\n    def f(\n        self,  # why\n    ): ...'


def test_a_name_is_linked_once_and_only_in_prose():
    kept = "## `Run`\n```\n`Run`\n```\n[`Run`](x) "
    assert site.linked(kept + "`dn.Run` `Run`", {"Run": "y"}) == kept + "[`dn.Run`](y) `Run`"


def test_the_readme_has_the_figures_and_not_the_hidden_cells(tmp_path):
    plot = new_code_cell("#| slow\nplot()", outputs=[new_output("display_data", {"image/png": "UE5H"})])
    cells = [new_markdown_cell("[a](01/a.ipynb) [b](../b.md)"), new_code_cell("#| hide\nsecret"), plot]
    (tmp_path / "nbs").mkdir()
    nbformat.write(new_notebook(cells=cells), tmp_path / "nbs/index.ipynb")
    subprocess.run([sys.executable, "-m", "tools.readme"], cwd=tmp_path, env={"PYTHONPATH": str(ROOT)}, check=True)
    wanted = "[a](nbs/01/a.ipynb) [b](b.md)\n\n```python\nplot()\n```\n\n![Figure](index_files/figure-1.png)"
    assert (tmp_path / "README.md").read_text().startswith(wanted)
    assert (tmp_path / "index_files/figure-1.png").read_bytes() == b"PNG"


def test_figures_runs_slow_cells_and_leaves_a_failing_notebook_alone(tmp_path):
    path = tmp_path / "a.ipynb"
    sources = ["#| slow\nprint(6 * 7)", "import ipywidgets\nipywidgets.HTML()", "#| eval: false\n1 / 0"]
    nbformat.write(new_notebook(cells=list(map(new_code_cell, sources))), path)
    assert figures.run(path)
    assert [[out.text for out in cell.outputs] for cell in nbformat.read(path, 4).cells] == [["42\n"], [], []]

    path.write_text(before := path.read_text().replace("eval: false", "slow"))
    assert not figures.run(path) and path.read_text() == before
