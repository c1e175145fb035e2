import json
import sys

import pytest
from made_up import tickets, write_csv

SIMULATE = "simulate known.csv --encoder tfidf --seeds 1"


@pytest.fixture(autouse=True)
def known(home):
    write_csv(home / "known.csv", ("id", "text", "label"), tickets(150))


def test_json_is_alone_on_standard_output_and_no_project_is_made(hatl, home):
    result = hatl(f"{SIMULATE} --budget 20 --strategy auto --strategy passive --json")
    found = json.loads(result.stdout)
    assert (list(found["curves"]), found["baseline"]) == (["auto", "passive"], "passive")
    auto = found["curves"]["auto"]
    assert auto["answers"] == [0, 5, 10, 15, 20]
    assert auto["error"][0] > 0.4 and auto["error"][-1] < 0.1  # so the labels are hidden, and then learnt
    assert "Read 150 items" in result.stderr and not (home / "instance").exists()


def test_the_table_shows_both_measures(hatl):
    table = hatl(f"{SIMULATE} --source old.csv --budget 10 --held-out 20% --source-labels 30 --batch 5").stdout
    assert "Wrong labels among 120 items" in table and "Held-out accuracy" in table


def test_a_goal_is_pursued_to_its_certificate(hatl):
    found = json.loads(hatl(f"{SIMULATE} --source old.csv --max-error 10% --confidence 0.9 --json").stdout)
    [run] = found["costs"]["auto"]["by_seed"]
    assert found["confidence"] == 0.9 and run["bound"] <= 0.1 and run["answers"] < 100


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("", 2, "give --budget N"),
        ("--max-error 5% --noise 0.1", 2, "do not go with --max-error"),
        ("--budget 5 --held-out 100%", 2, "below 100%"),
        ("--budget 5 --strategy best", 1, "choose from auto"),
        ("--budget 5 --baseline margin", 1, "not among the strategies"),
        ("--budget 5 --plot curves.doc", 1, "ends in .png"),
        ("--budget 5 --plot nowhere/curves.png", 1, "no folder nowhere"),
    ],
)
def test_a_mistake_shows_before_any_file_is_read(hatl, options, status, cause):
    assert cause in hatl(f"simulate missing.csv {options}", status).stderr


def test_a_plot_without_matplotlib_names_the_extra(hatl, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert "`plots` extra" in hatl(f"{SIMULATE} --budget 5 --plot curves.png", 1).stderr
