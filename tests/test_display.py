"""The slider mechanism, without a browser."""

import asyncio
import subprocess
import sys

import pytest
from matplotlib import pyplot

from driftnb.display import Table, axes, explorer


def recording(**choices):
    calls = []

    def view(level=2, name="b"):
        calls.append((level, name))
        if level < 0:
            raise ValueError("<b>level</b> must not be negative")
        return name, Table(["level"], [[1 / level]])

    return explorer(view, **choices), calls


def test_controls_start_at_the_defaults_and_repeats_are_cached():
    panel, calls = recording(level=range(1, 4), name={"first": "a", "second": "b"})
    panel.set(level=3, name="first")
    panel.set(level=2, name="second")
    assert calls == [(2, "b"), (3, "a")]
    assert ">0.5<" in panel.output.value


def test_the_cache_is_bounded():
    panel, calls = recording(level=range(2, 100))
    for level in [*range(2, 100), 2]:
        panel.set(level=level)
    assert calls.count((2, "b")) == 2


def test_only_the_last_of_many_moves_is_computed():
    panel, calls = recording(level=range(1, 10))

    async def drag():
        for index in range(9):
            panel.controls["level"].index = index
        await asyncio.sleep(0.1)

    asyncio.run(drag())
    assert calls == [(2, "b"), (9, "b")]


def test_the_busy_sign_shows_only_while_computing():
    panel, _ = recording(level=[2, 3])
    signs = []
    panel.status.observe(lambda change: signs.append(change.new), "value")
    panel.controls["level"].index = 1
    assert "Computing" in signs[0] and signs[1:] == [""]


def test_errors_become_messages_and_text_stays_text():
    panel, _ = recording(level=[-1, 0, 2], name=["b", "<i>"])
    panel.set(level=-1)
    assert "&lt;b&gt;level" in panel.status.value and not panel.output.value
    panel.set(level=0)
    assert panel.message.startswith("ZeroDivisionError")
    panel.set(level=2, name="<i>")
    assert "&lt;i&gt;" in panel.output.value and not panel.status.value


def test_an_unknown_choice_moves_nothing():
    panel, _ = recording(level=[1, 2], name=["a", "b"])
    with pytest.raises(ValueError, match="'level' has the choice '7'"):
        panel.set(name="a", level=7)
    assert panel.controls["name"].value == "b"


def test_figures_stay_out_of_pyplot():
    before = pyplot.get_fignums()
    panel = explorer(lambda slope=1: axes().plot([0, slope]), slope=[1, 2])
    assert "<img" in panel.output.value and pyplot.get_fignums() == before


def test_import_is_light():
    script = "import sys, driftnb.display; sys.exit(bool({'ipywidgets', 'matplotlib'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
