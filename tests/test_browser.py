"""The sliders, in real JupyterLab in headless Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from urllib.parse import urlsplit

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    not CHROMIUM and os.environ.get("CI") != "true", reason="install Chromium, or set CHROMIUM to its path"
)
PATIENCE = 60_000  # in milliseconds

CELLS = [
    "import driftnb as dn\ndn.explore()",
    """
import time
from pathlib import Path
from driftnb.display import explorer

computed = []

def held(level=0):
    computed.append(level)
    while level == 1 and not Path("release").exists():
        time.sleep(0.05)
    return f"computed {computed}"

explorer(held, level=range(10))
""",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def address(folder):
    """A JupyterLab server on loopback, with settings of its own, and the address of its one notebook."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell.strip()) for cell in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(notebook, folder / "sliders.ipynb")
    token = secrets.token_hex()
    homes = {name: str(folder / name) for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")}
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--LabApp.expose_app_in_browser=True"),
        "--LabApp.news_url=",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    env = {**os.environ, **homes, "JUPYTER_TOKEN": token, "IPYTHONDIR": str(folder / "ipython")}
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", *options], cwd=folder, env=env) as server:
        try:
            record = folder / "JUPYTER_RUNTIME_DIR" / f"jpserver-{server.pid}.json"
            deadline = time.monotonic() + PATIENCE / 1000
            while not (record.exists() and record.stat().st_size):
                assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{json.loads(record.read_text())['port']}/lab/tree/sliders.ipynb?token={token}"
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def page(address):
    """The notebook in a browser, with all its cells run."""
    assert CHROMIUM, "CI must install Chromium"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])
        page = browser.new_page(viewport={"width": 1400, "height": 1800})
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())
        page.goto(address)
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        yield page
        browser.close()


def test_sliders(page, folder):
    """One test, so that parallel workers start one JupyterLab between them."""
    main, held = (page.locator(".jp-OutputArea").nth(index) for index in range(2))

    # A slider runs a new simulation.
    view = main.locator(".driftnb-view")
    expect(view).to_contain_text("snr_db=10")
    figure, results = view.locator("img").get_attribute("src"), view.locator("table").inner_text()
    main.locator(".noUi-handle").first.press("ArrowRight")
    expect(view).to_contain_text("snr_db=11")
    assert view.locator("img").get_attribute("src") != figure and view.locator("table").inner_text() != results

    # A setting that cannot work gives a message.
    main.get_by_label("Receiver").select_option("ViterbiNet")
    expect(main.locator(".driftnb-status")).to_contain_text("receiver must be one of")

    # A slow view shows the busy sign, and the moves made meanwhile are computed once.
    handle = held.locator(".noUi-handle")
    handle.press("ArrowRight")
    expect(held.locator(".driftnb-status")).to_contain_text("Computing")
    for _ in range(5):
        handle.press("ArrowRight")
    (folder / "release").touch()
    expect(held.locator(".driftnb-view")).to_have_text("computed [0, 1, 6]")
    expect(held.locator(".driftnb-status")).not_to_contain_text("Computing")
    expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
