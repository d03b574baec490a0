"""Write README.md, and its figures in index_files/, from the stored outputs of nbs/index.ipynb.

Unlike `nbdev-readme` this needs no Quarto, so `make test` can check that the README is up to date.
"""

import base64
import posixpath
import re
import shutil
from pathlib import Path
from typing import Any

import nbformat

from tools import DIRECTIVE

FIGURES = Path("index_files")
RELATIVE_LINK = re.compile(r"(?<=\]\()(?![a-z]+:|#)[^)\s]+(?=\))")


def output(shown: Any) -> str:
    """One stored output as Markdown. A figure is written to its file."""
    data = shown.get("data", {})
    if "image/png" in data:
        FIGURES.mkdir(exist_ok=True)
        path = FIGURES / f"figure-{len(list(FIGURES.iterdir())) + 1}.png"
        path.write_bytes(base64.b64decode(data["image/png"]))
        return f"![Figure]({path.as_posix()})"
    text = shown.get("text") or data.get("text/plain", "")
    return data.get("text/markdown") or f"```text\n{text.rstrip()}\n```"


def parts(cell: Any) -> list[str]:
    """One cell as paragraphs of Markdown, with links that start from the repository's root."""
    if cell.cell_type == "markdown":
        return [RELATIVE_LINK.sub(lambda link: posixpath.normpath("nbs/" + link[0]), cell.source)]
    directives = {line.replace(" ", "") for line in DIRECTIVE.findall(cell.source)}
    if cell.cell_type != "code" or "hide" in directives:
        return []
    code = [] if "echo:false" in directives else [f"```python\n{DIRECTIVE.sub('', cell.source)}\n```"]
    return code + ([] if "output:false" in directives else [output(shown) for shown in cell.outputs])


if __name__ == "__main__":
    cells = nbformat.read("nbs/index.ipynb", as_version=4).cells
    shutil.rmtree(FIGURES, ignore_errors=True)
    notice = "<!-- `make export` writes this file from nbs/index.ipynb. -->"
    text = "\n\n".join([*(part for cell in cells for part in parts(cell)), notice])
    Path("README.md").write_text(text + "\n", encoding="utf-8")
