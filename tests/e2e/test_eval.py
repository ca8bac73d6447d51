"""The evaluation harness. The model here is scripted, so its scores say nothing of quality."""

import subprocess
import sys

import pytest
from eval import cases
from standins.model import KEY, Model, finding
from support.product import PATIENCE, ROOT
from support.repos import Repo, changed_repo

SHIPPED = cases.load(cases.SHIPPED)

CASE = """
repository = "repo"
base = "main"
head = "change"
config = "agents: [correctness]"
faults = [
    {path = "calc.sh", lines = [[1, 1]], what = "Subtracts."},
    {path = "other.sh", lines = [[1, 1]], what = "Nobody finds this."},
]
"""


def evaluate(glovebox, *arguments, **settings):
    env = glovebox.env(**settings) | {"PYTHONPATH": str(ROOT / "tests")}
    command = [sys.executable, "-m", "eval.run", *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)


def scores(done):
    assert done.returncode == 0, done.stdout + done.stderr
    rows = done.stdout.partition("| Measure |")[2].splitlines()[2:]
    return dict(row.strip("| ").split(" | ") for row in rows if "Seconds" not in row)


@pytest.mark.vm
def test_a_recorded_run_replays_to_the_same_scores(glovebox, tmp_path):
    changed_repo(tmp_path / "repo", {"calc.sh": "echo 1\n" * 20}, {"calc.sh": "echo 2\n" * 20})
    (tmp_path / "sample.toml").write_text(CASE)
    folders = ["--cases", tmp_path, "--reports", tmp_path / "reports"]
    tapes = tmp_path / "tapes"
    with Model() as model:
        model.script("*", [finding("calc.sh", 2, "Right"), finding("calc.sh", 20, "Wrong")])
        recorded = scores(evaluate(glovebox, *folders, "--record", tapes, **model.settings))

    assert recorded["Precision"] == recorded["Recall"] == "50% (1 of 2)"
    assert recorded["Findings with proof"] == "0% (0 of 2)"
    assert KEY not in (tapes / "sample.json").read_text()
    assert scores(evaluate(glovebox, *folders, "--replay", tapes)) == recorded


def test_mistakes_are_named(glovebox, tmp_path):
    assert "GLOVEBOX_LLM_PROVIDER" in evaluate(glovebox).stderr
    (tmp_path / "bad.toml").write_text(CASE.replace("head", "haed"))
    done = evaluate(glovebox, "--cases", tmp_path, "--replay", tmp_path)
    assert done.returncode == 2 and "bad.toml" in done.stderr and "haed" in done.stderr


def test_most_shipped_cases_are_reversed_fixes_and_some_are_clean():
    faulty = [case for case in SHIPPED if case.faults]
    assert len(SHIPPED) >= 20 and len(SHIPPED) / 2 < len(faulty) <= len(SHIPPED) - 5
    assert all(fault.path in case.files and fault.shows for case in faulty for fault in case.faults)


def mostly_slow(case):
    marks = [] if case.name == "y18n-proto" else [pytest.mark.slow]
    return pytest.param(case, id=case.name, marks=marks)


@pytest.mark.parametrize("case", [mostly_slow(case) for case in SHIPPED])
def test_a_case_builds_its_repository(case, tmp_path):
    case.build(tmp_path)
    repo = Repo(tmp_path / "repo")
    assert repo.git("diff", "--name-only", "main", "change").split() == sorted(case.files)
    for fault in case.faults:
        length = len((repo.path / fault.path).read_text().splitlines())
        assert all(1 <= first <= last <= length for first, last in fault.lines)


@pytest.mark.slow
@pytest.mark.vm
@pytest.mark.parametrize("case", [case for case in SHIPPED if case.faults], ids=lambda c: c.name)
def test_each_labelled_fault_is_a_regression(glovebox, case, tmp_path):
    case.build(tmp_path)
    claims = [finding(f.path, f.lines[0][0], f.what, reproducer=f.shows) for f in case.faults]
    with Model() as model:
        model.script("correctness", claims)
        config = ["--config", tmp_path / "config.yml"]
        report = glovebox.review(tmp_path / "repo", *config, **model.settings)
    assert [entry["proof"] for entry in report["findings"]] == ["regression"] * len(claims)
