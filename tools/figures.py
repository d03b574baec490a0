"""Run notebooks in place, slow cells included, and store their outputs: `python -m tools.figures [NOTEBOOK ...]`."""

import os
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError

from tools import notebooks
from tools.clean import clean


def run(path: Path) -> bool:
    """Run one notebook in a fresh kernel. If it fails, its file stays as it was."""
    notebook, start = nbformat.read(path, as_version=4), time.perf_counter()
    metadata = notebook.metadata.copy()
    client = NotebookClient(notebook, record_timing=False, store_widget_state=False, coalesce_streams=True)
    cells = [(index, cell) for index, cell in enumerate(notebook.cells) if cell.cell_type == "code"]
    try:
        with client.setup_kernel(cwd=path.parent, env={**os.environ, "TQDM_DISABLE": "1", "OMP_NUM_THREADS": "1"}):
            for index, cell in cells:
                if not re.search(r"^#\| *eval: *false", cell.source, re.MULTILINE):
                    client.execute_cell(cell, index)
    except (CellExecutionError, DeadKernelError) as error:
        print(f"{path} failed: {error}", file=sys.stderr)
        return False
    notebook.metadata = metadata
    nbformat.write(notebook, path)
    clean(path)
    print(f"{time.perf_counter() - start:5.0f} s  {path}", flush=True)
    return True


if __name__ == "__main__":
    paths = list(map(Path, sys.argv[1:])) or notebooks(Path("nbs"))
    with ProcessPoolExecutor(2) as pool:
        failed = [str(path) for path, passed in zip(paths, pool.map(run, paths)) if not passed]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
