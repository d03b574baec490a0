"""The API reference, read from the exported cells of the notebooks."""

import ast
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from nbdev.process import NBProcessor

import driftnb

DEFINITIONS = ast.FunctionDef, ast.ClassDef


class Entry(NamedTuple):
    """One public name."""

    name: str
    module: str  # below `driftnb`
    notebook: Path  # below nbs/
    summary: str
    outline: str

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    @property
    def anchor(self) -> str:
        return f"{self.module}.{self.name}"

    @property
    def address(self) -> str:
        return f"/api/{self.package}.qmd#{self.anchor}"

    @property
    def top_level(self) -> bool:
        own = getattr(import_module(f"driftnb.{self.module}"), self.name)
        return self.name in dir(driftnb) and getattr(driftnb, self.name) is own


def name_of(node: ast.stmt) -> str:
    """The public name that `node` defines, or nothing."""
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
    name = node.name if isinstance(node, DEFINITIONS) else getattr(target, "id", "")
    public = not name.startswith("_") or name in ("__init__", "__call__")
    return name if public and not isinstance(node, ast.For) else ""


def outline(node: ast.stmt, lines: list[str]) -> str:
    """The source of `node`, with its comments and docstring and without the bodies of its functions."""
    if not isinstance(node, DEFINITIONS):
        return "\n".join(lines[node.lineno - 1 : node.end_lineno])
    first = node.body[0]
    end = first.end_lineno if ast.get_docstring(node) else max(_start(first), node.lineno)
    text = "\n".join(lines[_start(node) : end]).rstrip()
    if isinstance(node, ast.ClassDef):
        for member in filter(name_of, node.body):
            text += "\n" * (1 + isinstance(member, DEFINITIONS)) + outline(member, lines)
    return text + " ..." * text.endswith(":")


def _start(node: ast.stmt) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) - 1


def outlines(source: str) -> Iterator[tuple[ast.stmt, str]]:
    """Each public statement of one cell, with its outline."""
    return ((node, outline(node, source.splitlines())) for node in filter(name_of, ast.parse(source).body))


def entries(nbs: Path, notebook: Path) -> Iterator[Entry]:
    """The public names that one notebook exports."""
    cells = [cell for cell in NBProcessor(nbs / notebook, rm_directives=False).nb.cells if cell.cell_type == "code"]
    module = next((cell.directives_["default_exp"] for cell in cells if "default_exp" in cell.directives_), "_")
    for cell in cells:
        if not module.startswith("_") and {"export", "exports"} & set(cell.directives_):
            for node, text in outlines(cell.source):
                summary = (ast.get_docstring(node) or "") if isinstance(node, DEFINITIONS) else "A constant."
                yield Entry(name_of(node), module, notebook, summary.partition("\n")[0], text)


def pages(names: list[Entry]) -> dict[str, str]:
    """The Markdown of each page by its name: an index of the top-level names, and a page for each package."""
    index = [
        "---\ntitle: API reference\n---",
        "These names are under `dn.` after `import driftnb as dn`. Each package's page lists all of its names.",
    ]
    written = {}
    for package in dict.fromkeys(entry.package for entry in names):
        page, rows, module = [f"---\ntitle: driftnb.{package}\ntoc-depth: 3\n---"], [], None
        for entry in (entry for entry in names if entry.package == package):
            if entry.module != module:
                module = entry.module
                page += [f"## {module.rpartition('.')[2]}"]
                page += [f"`driftnb.{module}`, from [{entry.notebook}](/{entry.notebook})."]
            page += [f"### {'dn.' * entry.top_level}{entry.name} {{#{entry.anchor}}}"]
            page += [f"```python\n{entry.outline}\n```"]
            if entry.top_level:
                rows.append(f"[`{entry.name}`]({entry.address})\n: {entry.summary}")
        index += [f"## [driftnb.{package}]({package}.qmd)", "::: names", *rows, ":::"] if rows else []
        written[package] = "\n\n".join(page)
    return {"index": "\n\n".join(index), **written}
