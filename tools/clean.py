"""Drop the outputs that `nbdev-clean` keeps and that a stored notebook should not have."""

from pathlib import Path
from typing import Any

import nbformat

from tools import notebooks


def lasting(output: Any) -> bool:
    """Widgets die with their kernel, and stderr holds progress bars and warnings with local paths."""
    return "application/vnd.jupyter.widget-view+json" not in output.get("data", {}) and output.get("name") != "stderr"


def clean(path: Path) -> None:
    """Rewrite the notebook at `path`, if it has such outputs."""
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if not all(map(lasting, cell.get("outputs", [])))]
    for cell in cells:
        cell.outputs = list(filter(lasting, cell.outputs))
    if cells:
        nbformat.write(notebook, path)


if __name__ == "__main__":
    for path in notebooks(Path("nbs")):
        clean(path)
