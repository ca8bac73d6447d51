"""A model's repair of a plan, in real VMs. A scripted model proves only the host's part."""

import pytest
from standins.model import Model, call, finish
from support.product import wait_for
from support.repos import changed_repo
from support.scenes import branch_off, host, propose, push_event
from support.service import Service

pytestmark = pytest.mark.vm

SECRET = "only-in-the-change"
BASE = {
    "Makefile": "test:\n\t@sh tests/run.sh\n",
    "answer.sh": "echo 42 # the answer\n",
    "tests/run.sh": "[ -e made ] || exit 2\n"
    "echo 1..1; [ $(sh answer.sh) = 42 ] && echo ok 1 a && exit; echo not ok 1 a; exit 1\n",
}
COMMIT = "git -c user.name=a -c user.email=a commit -qm a --allow-empty"
PEEK = "git cat-file --batch-all-objects --batch; git log --all; git show-ref; cat /tmp/*"


def try_plan(config):
    return call("try_plan", config=config)


def plant(path, old, new):
    return call("plant_fault", path=path, old=old, new=new)


def verdicts(report):
    return {check["name"]: check["verdict"] for check in report["checks"]}


def test_a_repair_is_proved_remembered_and_blind_to_the_change(glovebox, tmp_path):
    repo = changed_repo(tmp_path / "repo", BASE, {"README": SECRET})
    modules = f'[submodule "{SECRET}"]\npath = kit\nurl = https://forge.invalid/a/kit\n'
    repo.commit({".gitmodules": modules})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},kit")
    repo.git("commit", "-qm", "Add a submodule")
    with Model() as model:
        model.script(
            "plan",
            [
                call("run", command=PEEK),
                try_plan("checks: {test: 'true'}"),
                try_plan("setup: touch made; echo exit >tests/run.sh"),
                try_plan(f"setup: touch made; {COMMIT}"),
                plant("answer.sh", "42", "41"),
                try_plan(f"setup: touch made; ({PEEK}) >seen || true"),
                call("run", command="cat seen"),
                plant("tests/run.sh", "42", "41"),
                plant("answer.sh", "the answer", "a comment"),
                plant("answer.sh", "42", "41"),
            ],
            finish("It lacked a file."),
        )
        report = glovebox.review(repo, **model.settings)
        seen, narrowed, edited, committed, early, *rest = model.results("plan")
        works, seen_by_setup, *faults = rest
        assert "echo 42" in seen and "echo 42" in seen_by_setup
        assert SECRET not in str([r.body for r in model.requests if r.role == "plan"])
    assert "they stay as they are" in narrowed
    assert "may not write tests/run.sh" in edited and "does not run the suite" in early
    assert "may not commit" in committed and "That works" in works
    assert "that the tests are about" in faults[0] and "no test fails" in faults[1]
    assert "That works" in faults[2]
    assert verdicts(report)["test"] == "passed"
    assert any("a model repaired it" in line for line in report["advice"])
    assert report["agents"][-1]["name"] == "plan"
    assert report["usage"]["input_tokens"] == sum(a["input_tokens"] for a in report["agents"])

    repo.git("switch", "-qf", "main")
    repo.commit({"later": "a new tip"}, branch="main")
    shown = glovebox.run("plan", "--repo", repo, "--ref", "main", "--yaml").stdout
    assert 'setup: "touch made;' in shown and "# a model's repair" in shown


def test_a_repair_without_a_noticed_fault_is_dropped_and_not_paid_for_twice(glovebox, tmp_path):
    repo = changed_repo(tmp_path / "repo", BASE, {"README": "a"})
    with Model() as model:
        model.script("plan", try_plan("setup: touch made"), finish("Repaired, trust me."))
        first = glovebox.review(repo, **model.settings)
        second = glovebox.review(repo, **model.settings)
    assert verdicts(first) == verdicts(second) == {"test": "failed"}
    assert any("could not repair" in line for line in first["advice"])
    assert "plan" not in [agent["name"] for agent in second.get("agents", [])]


@pytest.mark.slow
def test_only_a_repair_that_saw_no_pull_request_serves_them_all(glovebox, github):
    repo = host(github, "{}", BASE)
    repair = [try_plan("setup: touch made"), plant("answer.sh", "42", "41")], finish("Done.")
    with (
        Model() as model,
        Service(glovebox, github, REVIEW_LAYER_HOURS=None, **model.settings) as service,
    ):

        def repairs(event):
            service.settle(event)
            report = service.runs()[-1]["report"]
            assert verdicts(report) == {"test": "passed"}
            return "plan" in [agent["name"] for agent in report.get("agents", [])]

        def spent():
            return sum(row["tokens"] for row in service.query("spend", ["tokens"]))

        model.script("plan", *repair)
        first, second = propose(repo), propose(repo)
        assert repairs(first.event("opened")) and repairs(second.event("opened"))
        assert not repairs(second.push({"notes.txt": "more"}))
        assert "warming" not in service.log, "no layer can be built for that plan"
        before = spent()
        service.settle(push_event(repo, "main"))
        assert spent() > before
        assert not repairs(propose(repo).event("opened"))


@pytest.mark.slow
def test_a_repair_that_gave_way_is_not_paid_for_again(glovebox, github):
    repo = host(github, "skip: {labels: [wip]}\n", BASE)
    with Model() as model, Service(glovebox, github, **model.settings) as service:
        model.script("plan", try_plan("setup: sleep 3000"))
        service.settle(propose(repo, labels=["wip"]).event("opened"))
        assert push_event(repo, "main").send() == 202
        wait_for(lambda: service.query("spend", ["tokens"]), "the repair to begin")
        branch_off(repo, "sound", {"made": ""})
        repo.source.commit({"notes.txt": "more"}, branch="upper")
        service.settle(repo.open_pull("upper", "sound").event("opened"))
        assert "a review goes first" in service.log
        assert len(model.asked("plan")) == 1
