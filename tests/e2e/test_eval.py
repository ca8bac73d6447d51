"""The evaluation harness. The model here is scripted, so its scores say nothing of quality."""

import json
import subprocess
import sys

import pytest
from eval import cases, reviewbench
from standins.model import KEY, Model, call, finding, tries
from support.product import PATIENCE, ROOT
from support.reports import REPORT, complete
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


def evaluate(glovebox, *arguments, judge=None, **settings):
    env = {k: v for k, v in glovebox.env(**settings).items() if not k.startswith("JUDGE_")}
    env |= {"PYTHONPATH": str(ROOT / "tests")}
    env |= {name.replace("LLM_", "JUDGE_"): value for name, value in (judge or {}).items()}
    command = [sys.executable, "-m", "eval.run", *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)


def scores(done):
    assert done.returncode == 0, done.stdout + done.stderr
    rows = done.stdout.partition("| Measure |")[2].splitlines()[2:]
    return dict(row.strip("| ").split(" | ") for row in rows if "Seconds" not in row)


def matching(*words):
    """A judge that gives each claim the statements that hold its word."""

    def turn(request):
        said = request.data("statements").split("\n\n")
        numbers = [[n for n, text in enumerate(said, 1) if word in text] for word in words]
        entries = [{"claim": n, "reason": "", "statements": s} for n, s in enumerate(numbers, 1)]
        return call("match", matches=entries)

    return turn


@pytest.mark.vm
def test_a_recorded_run_replays_to_the_same_scores(glovebox, tmp_path):
    changed_repo(tmp_path / "repo", {"calc.sh": "echo 1\n" * 20}, {"calc.sh": "echo 2\n" * 20})
    (tmp_path / "sample.toml").write_text(CASE)
    folders = ["--cases", tmp_path, "--reports", tmp_path / "reports"]
    tapes = tmp_path / "tapes"
    with Model() as model:
        model.script("*", [finding("calc.sh", 2, "Right"), finding("calc.sh", 20, "Wrong")])
        model.script("judge", matching("Right", "Nothing"))
        recorded = scores(evaluate(glovebox, *folders, "--record", tapes, **model.settings))

    assert recorded["Precision"] == recorded["Recall"] == "50% (1 of 2)"
    assert recorded["Findings with proof"] == "0% (0 of 2)"
    assert not any(KEY in tape.read_text() for tape in tapes.iterdir())
    assert scores(evaluate(glovebox, *folders, "--replay", tapes)) == recorded


def write_benchmark(folder, words):
    """One made-up pull request in ReviewBench's form, with a label for each word."""
    pull = {"repo": "https://github.com/acme/shop", "pr_number": 7, "base": "a", "head": "b"}
    usual = {"file": "a.c", "start_line": 1, "end_line": 2, "tp_fp": "tp", "severity": "high"}
    labels = [usual | {"message": word} | more for word, more in words.items()]
    files = {
        "golden/acme_shop_7-b.json": {"pr": pull, "findings": labels},
        "corpus/manifest.json": [pull | {"pr_number": "7", "title": "Add", "body": "Why."}],
    }
    for name, content in files.items():
        (folder / name).parent.mkdir()
        (folder / name).write_text(json.dumps(content))


def test_a_reviewbench_case_names_its_mirror_and_its_purpose(tmp_path):
    write_benchmark(tmp_path, {"Real": {}, "Bogus": {"tp_fp": "fp"}})
    (case,) = reviewbench.load(tmp_path)
    assert [fault.what for fault in case.faults + case.false_alarms] == ["Real", "Bogus"]
    mirror = "https://github.com/review-bench/acme_shop.git"
    *arguments, description = case.build(tmp_path)
    assert arguments == f"--repo {mirror} --base a --head b --title Add --description-file".split()
    assert (tmp_path / description).read_text() == "Why."
    (case,) = reviewbench.load(tmp_path, clones=tmp_path)
    assert case.build(tmp_path)[1] == str(tmp_path / "acme_shop")


@pytest.mark.parametrize("provider", ["anthropic", "openai", "openai-compatible"])
def test_a_judge_shows_where_each_fault_was_lost(glovebox, tmp_path, provider):
    fates = {
        "Kept": "found",
        "Doubted": "rejected",
        "Folded": "merged",
        "Disproved": "refuted",
        "Retracted": "not reported",
        "Mentioned": "not reported",
        "Missed": "not seen",
    }
    labels = {word: {} for word in fates} | {"Missed": {"severity": "low"}}
    write_benchmark(tmp_path, labels | {"Bogus": {"tp_fp": "fp"}})
    far = {"agent": "correctness", "path": "a.c", "line": 90}
    reasons = {"Kept": "duplicate", "Vague": "rejected", "Folded": "duplicate"}
    reasons |= {"Disproved": "refuted", "Retracted": "withdrawn"}
    vague = {"tool": "report_finding", "arguments": far | {"title": "Vague", "body": "Doubted"}}
    report = {
        "status": "completed",
        "findings": [far | {"title": "Kept"}, far | {"title": "Bogus", "line": 1, "arguable": ""}],
        "dropped": [far | {"title": title, "reason": why} for title, why in reasons.items()],
        "agents": [{"name": "correctness", "summary": "Mentioned", "steps": [vague]}],
    }
    (tmp_path / "acme_shop_7-b.json").write_text(json.dumps(complete(report, REPORT)))
    arguments = ["--cases", tmp_path, "--reports", tmp_path, "--rescore"]

    with Model(provider) as model:
        model.script("judge", tries(matching("Kept"), matching(*fates, "Bogus")))
        done = evaluate(glovebox, *arguments, judge=model.settings)
        model.script("judge", "They all match.")
        useless = evaluate(glovebox, *arguments, **model.settings)
        elsewhere = {k: v for k, v in model.settings.items() if k != "LLM_API_KEY"}
        keyless = evaluate(glovebox, *arguments, judge=elsewhere, **model.settings)

    judged = json.loads((tmp_path / "acme_shop_7-b.judged.json").read_text())
    assert {fault["what"]: fault["fate"] for fault in judged} == fates
    assert "| a.c:1 Folded | high | merged |" in done.stdout and "ReviewBench" in done.stdout
    assert "| not reported | 2 | 2 |" in done.stdout and "| not seen | 1 | 0 |" in done.stdout
    got = scores(done)
    assert got["Recall of high and medium faults"] == "17% (1 of 6)"
    assert got["Precision"] == got["Findings that are known to be false"] == "50% (1 of 2)"
    assert got["Precision of inline findings"] == "100% (1 of 1)"
    assert useless.returncode == 2 and "no usable answer" in useless.stderr
    assert "answered 401" in keyless.stderr, "the model's key is not the judge's"
    assert scores(evaluate(glovebox, *arguments, "--by-line"))["Recall"] == "100% (7 of 7)"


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
