"""How long does each explorer take to redraw? Run `python -m benchmarks.explorers`.

Every notebook with an explorer is run up to its last one, without the slow cells. Then each control is moved from its
starting place to either end, or through its whole menu. A redraw is timed from the move to the finished picture, and
none comes from the explorer's cache.
"""

import __future__

import gc
import json
import re
import statistics
import time
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path

import ipywidgets
from matplotlib import pyplot

from driftnb.display import Explorer, Table

NBS = Path(__file__).parent.parent / "nbs"


def explorers(path: Path) -> list[Explorer]:
    """The explorers that the notebook at `path` makes."""
    cells = ["".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
    cells = [cell for cell in cells if not re.search(r"^#\| *(slow|eval: *false)", cell, re.MULTILINE)]
    while cells and not re.search(r"\bexplore\w*\(", cells[-1]):
        cells.pop()
    before, names = _alive(), {"__name__": "__main__"}
    with chdir(path.parent), redirect_stdout(StringIO()):
        for cell in cells:
            exec(compile(cell, path.name, "exec", __future__.annotations.compiler_flag), names)
    pyplot.close("all")
    return [explorer for explorer in _alive() if explorer not in before]


def _alive() -> list[Explorer]:
    return [thing for thing in gc.get_objects() if type(thing) is Explorer]


def redraws(explorer: Explorer) -> Iterator[float]:
    """The seconds of each redraw that ends in a view, and not in a message."""
    for name, control in explorer.controls.items():
        start, options = control.value, control.options
        for choice in options if isinstance(control, ipywidgets.Dropdown) else (options[0], options[-1]):
            if choice != start:
                began = time.perf_counter()
                explorer.set(**{name: choice})
                if not explorer.message:
                    yield time.perf_counter() - began
        explorer.set(**{name: start})


def redraw_seconds() -> dict[str, list[float]]:
    """The redraw times of every explorer, by notebook and view."""
    pyplot.switch_backend("agg")
    return {
        f"{path.relative_to(NBS).with_suffix('')}: {getattr(found.view, '__name__', 'view')}": list(redraws(found))
        for path in sorted(NBS.glob("[0-9]*.ipynb")) + sorted(NBS.glob("[0-9]*/*.ipynb"))
        for found in explorers(path)
    }


if __name__ == "__main__":
    rows = [[name, len(times), statistics.median(times), max(times)] for name, times in redraw_seconds().items()]
    print(Table(["Explorer", "Moves", "Median (s)", "Slowest (s)"], rows))
