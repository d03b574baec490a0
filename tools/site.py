"""Render the notebooks' stored outputs and the API reference into _docs/. Only ignored folders are written."""

import ast
import os
import re
import shutil
from pathlib import Path
from typing import Any

import yaml
from fastcore.nbio import mk_cell, read_nb, write_nb
from nbdev.frontmatter import FrontmatterProc
from nbdev.process import NBProcessor
from nbdev.processors import hide_, hide_line, rm_export, strip_ansi
from nbdev.quarto_render import render_quarto

from tools import DIRECTIVE, api, notebooks

NBS, STAGE, SITE = Path("nbs"), Path("_proc"), Path("_docs")
EXTRAS = sorted(path for path in Path().glob("*.md") if path.name != "README.md")
CHAPTERS = {  # any other chapter is named after its folder or file
    "00_display": "Plots and sliders",
    "04_ddm_and_pht": "DDM and PHT",
    "06_modular_async": "Modular adaptation",
    "09_siso_experiments": "SISO experiments",
    "10_mimo_experiments": "MIMO experiments",
    "12_meta_learning": "Meta-learning",
}
SLIDERS = """::: {{.callout-tip appearance="simple"}}
This view has sliders in the notebook: run `make lab` and open `nbs/{}`.
:::"""
TITLE = re.compile(r"\A((?:#[^\n]*\n*)?(?:>[^\n]*\n?)*)")
LINK = re.compile(r"(?<!!)\[(?P<text>[^\[\]]*)\]\((?P<path>[\w./-]+)\)")
# Fenced code, headings and existing links match first, and are kept as they are.
NAME = re.compile(r"```.*?```|^#[^\n]*|\[[^\[\]]*\]\([^)]*\)|`(?:dn\.)?(?P<name>\w+)(?:\(\))?`|`[^`]*`", re.S | re.M)


def linked(text: str, addresses: dict[str, str]) -> str:
    """`text` with a link on each name in backticks. A name leaves `addresses`, so a page links it once."""

    def link(match: re.Match) -> str:
        return f"[{match[0]}]({addresses.pop(match['name'])})" if match["name"] in addresses else match[0]

    return NAME.sub(link, text)


def retarget(link: re.Match, notebook: Path) -> str:
    """Links that work in the repository, made to work on the site. One that leads nowhere stays, to be reported."""
    target = Path(os.path.normpath(NBS / notebook.parent / link["path"]))
    if target in EXTRAS:
        return f"[{link['text']}](/{target})"
    if target.exists() and not target.is_relative_to(NBS):
        return link["text"]
    return f"[{link['text']}](/{notebooks(target)[0].relative_to(NBS)})" if target.is_dir() else link[0]


def folded(summary: str, source: str) -> str:
    code = DIRECTIVE.sub("", source)
    return f"<details><summary>{summary}</summary>\n\n```python\n{code}\n```\n\n</details>"


def stand_in(cell: Any, notebook: Path) -> str:
    """Markdown to show in place of a code cell: an export's signatures, a pointer to sliders, or folded imports."""
    if "export" in cell.directives_:
        found = "\n\n\n".join(text for node, text in api.outlines(cell.source) if isinstance(node, api.DEFINITIONS))
        return found and f"::: signatures\n```python\n{found}\n```\n\n{folded('Source', cell.source)}\n:::"
    if "hide" in cell.directives_:
        return SLIDERS.format(notebook) if re.search(r"^[\w.]*explore\w*\(", cell.source, re.MULTILINE) else ""
    imports = [isinstance(node, ast.Import | ast.ImportFrom) for node in cell.parsed_() or []]
    return folded("Imports", cell.source) if imports and all(imports) and not cell.directives_ else ""


def stage(notebook: Path, names: list[api.Entry]) -> None:
    """Write the copy of one notebook that Quarto renders."""
    addresses = {entry.name: entry.address for entry in names if entry.notebook != notebook and entry.top_level}
    nb = read_nb(NBS / notebook)
    # nbdev makes the first cell the page's title and description, and would drop any text after those.
    _, title, opening = TITLE.split(nb.cells[0].source, maxsplit=1)
    nb.cells[:1] = mk_cell(title, "markdown"), mk_cell(opening, "markdown")
    cells = NBProcessor(nb=nb, rm_directives=False).nb.cells
    for index, cell in enumerate(cells[1:], 1):
        if cell.cell_type == "markdown":
            cell.source = linked(LINK.sub(lambda link: retarget(link, notebook), cell.source), addresses)
            cell.source = re.sub(r"\{\\rm ([^{}]*)\}", r"{\\mathrm{\1}}", cell.source)  # Pandoc's MathML lacks \rm
        elif cell.cell_type == "code" and (text := stand_in(cell, notebook)):
            cells[index] = mk_cell(text, "markdown")
        for output in cell.get("outputs", []):
            if "text/html" in output.get("data", {}):  # for this type, Quarto would load scripts from another host
                output["data"] = {"text/markdown": f"```{{=html}}\n{''.join(output['data']['text/html'])}\n```"}
    NBProcessor(nb=nb, procs=[FrontmatterProc, strip_ansi, hide_line, rm_export, hide_], rm_directives=True).process()
    (STAGE / notebook).parent.mkdir(parents=True, exist_ok=True)
    write_nb(nb, STAGE / notebook)


def sidebar(paths: list[Path]) -> list[Any]:
    """One entry for each chapter, in order, with the notebooks of a folder under it."""
    contents: list[Any] = []
    for chapter in dict.fromkeys(path.parts[0] for path in paths if path.stem != "index"):
        number, _, words = Path(chapter).stem.partition("_")
        title = f"{int(number)}\\. {CHAPTERS.get(Path(chapter).stem, words.replace('_', ' ').capitalize())}"
        pages = [path.as_posix() for path in paths if path.parts[0] == chapter]
        contents.append(
            {"text": title, "href": chapter} if pages == [chapter] else {"section": title, "contents": pages}
        )
    return contents


if __name__ == "__main__":
    shutil.rmtree(STAGE, ignore_errors=True)
    (STAGE / "api").mkdir(parents=True)
    paths = [path.relative_to(NBS) for path in notebooks(NBS)]
    names = [entry for path in paths for entry in api.entries(NBS, path)]
    for path in paths:
        stage(path, names)
    reference = api.pages(names)
    for name, text in reference.items():
        (STAGE / "api" / f"{name}.qmd").write_text(text, encoding="utf-8")
    config = yaml.safe_load(Path("_quarto.yml").read_text(encoding="utf-8"))
    packages = [f"api/{name}.qmd" for name in reference if name != "index"]
    config["website"]["sidebar"]["contents"] = [
        {"text": "Start here", "href": "index.ipynb"},
        *sidebar(paths),
        {"section": "API reference", "href": "api/index.qmd", "contents": packages},
        *map(str, EXTRAS),
    ]
    (STAGE / "_quarto.yml").write_text(yaml.safe_dump(config), encoding="utf-8")
    for path in NBS / "styles.css", *EXTRAS:
        shutil.copy(path, STAGE)
    render_quarto(STAGE, SITE, n_workers=2)
