"""`dn.explore`: every menu entry runs, and the script under a view reproduces it."""

import subprocess
import sys

import pytest
from matplotlib import pyplot

from driftnb.evaluation.explorer import POLICIES, RECEIVERS, SCENARIOS, explore, plot_scenario


def test_the_script_reproduces_the_view_in_a_fresh_process():
    results, script = plot_scenario("MIMO, COST 2100 walk", "Hybrid", "DDM", snr_db=2, pilots=32, budget=3)
    pyplot.close()
    report = "\nprint(run.bit_errors.sum(), classical.bit_errors.sum(), floor.bit_errors.sum())"
    fresh = subprocess.run([sys.executable, "-c", script + report], capture_output=True, text=True, check=True)
    errors = [row[2] for row in results.cells[1:]]
    assert fresh.stdout.split() == errors and "0" not in errors


def test_every_menu_entry_draws():
    panel = explore()
    receivers = {kind: list(menu) for kind, menu in RECEIVERS.items()}
    scenarios = [*SCENARIOS, "SISO, the paper's hall"]
    for index, scenario in enumerate(scenarios):
        menu = receivers[scenario.partition(",")[0]]
        panel.set(scenario=scenario, receiver=menu[index % len(menu)], policy=list(POLICIES)[index % len(POLICIES)])
        assert not panel.message and "<img" in panel.output.value
    panel.set(receiver="DeepSIC")
    assert "ViterbiNet" in panel.message


@pytest.mark.parametrize("name", ["scenario", "receiver", "policy", "snr_db", "pilots", "budget"])
def test_text_is_never_run(name):
    with pytest.raises(ValueError, match=name):
        plot_scenario(**{name: "print(1)"})
