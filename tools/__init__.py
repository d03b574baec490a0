"""What the Makefile runs to build the README, the stored figures and the site."""

import re
from pathlib import Path

DIRECTIVE = re.compile(r"^#\| *(.*)\n?", re.MULTILINE)


def notebooks(folder: Path) -> list[Path]:
    """Every notebook under `folder`, in the order of the chapters."""
    return sorted(path for path in folder.rglob("[!.]*.ipynb") if ".ipynb_checkpoints" not in path.parts)
