"""Who may hold a review back, or lift its verdict. None of these starts a VM."""

import pytest
from support.repos import CONFIG
from support.scenes import MISTAKEN, advance_main, branch_off, conclusions, host, propose
from support.service import Service

APPROVAL = "forks: approval\n"
WAITING = "Waiting for a maintainer's approval"


def titles(pull):
    return [check["output"]["title"] for check in pull.check_runs]


def test_a_fork_cannot_choose_a_base_branch_with_other_rules(service, github):
    repo = host(github, APPROVAL)
    branch_off(repo, "no-config", {CONFIG: None})
    branch_off(repo, "skips", {CONFIG: "skip: {branches: ['*']}"})
    pulls = [propose(repo, base=base, fork=True) for base in ("no-config", "skips")]
    service.settle(*(pull.event("opened") for pull in pulls))
    assert [titles(pull) for pull in pulls] == [[WAITING]] * 2 and not github.calls("git")


def test_a_false_404_does_not_set_the_config_aside(service, github):
    pull = propose(host(github, APPROVAL), fork=True)
    faults, read = github.faults, "repos/get-content"
    # The file is denied, the root is listed, and then its folder is denied for good.
    for times in (1, 0, 4):
        faults.before(read, lambda times=times: faults.add(read, "404", times))
    service.settle(pull.event("opened"))
    assert titles(pull) == [WAITING] and conclusions(pull) == ["action_required"]
    assert "does not serve the commit" in service.log


def test_another_pull_request_with_the_same_head_lifts_nothing(service, github):
    repo = host(github, APPROVAL + "skip: {branches: [old]}")
    branch_off(repo, "old", {"a": "1"})
    real = propose(repo, fork=True)
    decoy = repo.open_pull(real.head, "old", fork=True)
    service.settle(real.event("opened"))
    service.settle(decoy.event("opened"))
    assert real.check["conclusion"] == "action_required"
    assert real.check["output"]["title"] == "This commit has not passed in pull request 1"

    service.settle(real.close(), decoy.change("labeled", labels=["any"]))
    assert decoy.check["conclusion"] == "skipped"
    service.settle(real.change("reopened", state="open"))
    assert real.check["output"]["title"] == WAITING


def test_a_pull_request_with_no_run_on_record_objects_too(service, github):
    repo = host(github, APPROVAL + "skip: {branches: [old]}")
    branch_off(repo, "old", {"a": "1"})
    github.page_size = 1
    propose(repo)
    unheard_of = propose(repo, fork=True)
    service.settle(repo.open_pull(unheard_of.head, "old", fork=True).event("opened"))
    assert conclusions(unheard_of) == ["action_required"]
    assert titles(unheard_of) == ["This commit has not passed in pull request 2"]


def test_a_paused_pull_request_inherits_no_pass(service, github):
    repo = host(github, APPROVAL + "skip: {branches: [old]}")
    branch_off(repo, "old", {"a": "1"})
    real = propose(repo, fork=True)
    service.settle(real.event("opened"))
    service.settle(real.comment("/glovebox pause"))
    service.settle(real.close())
    decoy = repo.open_pull(real.head, "old", fork=True)
    service.settle(decoy.event("opened"))
    assert real.check["conclusion"] == "skipped"
    service.settle(real.change("reopened", state="open"))
    assert (real.check["conclusion"], titles(real)[-1]) == ("action_required", "Paused")

    # It moves to a commit whose pass is older than the records.
    service.settle(decoy.push({"b": "2"}))
    assert decoy.check["conclusion"] == "skipped"
    service.change("DELETE FROM runs")
    service.settle(real.sync())
    assert (real.check["conclusion"], titles(real)[-1]) == ("action_required", "Paused")


def test_a_pass_comes_back_when_a_stranger_leaves_its_commit(service, github):
    repo = host(github, APPROVAL + "skip: {authors: maya}")
    green = propose(repo, author="maya")
    service.settle(green.event("opened"))
    own = green.check["external_id"]

    def visit(leave, send=service.settle):
        stranger = repo.open_pull(green.head, fork=True)
        send(stranger.event("opened"))
        assert green.check.get("conclusion") != "skipped"
        service.settle(leave(stranger))
        assert (green.check["external_id"], green.check["conclusion"]) == (own, "skipped")

    def move_on(stranger):
        repo.source.commit({"b": "2"}, branch="elsewhere")
        stranger.head = "elsewhere"
        return stranger.sync()

    visit(lambda stranger: stranger.close())
    visit(move_on)
    service.stop()
    service.start(WORKER_SETTLE_SECONDS=3600)
    visit(lambda stranger: stranger.close(), service.send_and_await_checks)
    assert service.states(green) == ["skipped"]


def test_a_review_that_ends_after_anothers_has_the_last_word(glovebox, github):
    repo = host(github, "skip: {branches: ['*']}")
    first = propose(repo)
    second = repo.open_pull(first.head)
    with Service(glovebox, github, WORKER_SETTLE_SECONDS=3600) as service:
        service.send_and_await_checks(first.event("opened"), second.event("opened"))
        older, newer = (check["external_id"] for check in repo.check_runs)
        service.make_due(newer)
        service.wait_for_run(newer)
        assert first.check["conclusion"] == "action_required"
        service.make_due(older)
        service.settle()
    assert (first.check["external_id"], first.check["conclusion"]) == (older, "skipped")


def test_an_old_pass_ends_at_once_when_the_base_or_a_label_changes(service, github):
    repo = host(github, "skip: {branches: [old], labels: [wip]}")
    branch_off(repo, "old", {"a": "1"})
    moved, paused = propose(repo, base="old"), propose(repo, base="old")
    labelled = propose(repo, labels=["wip"])
    service.settle(*(pull.event("opened") for pull in repo.pulls))
    service.settle(paused.comment("/glovebox pause"))
    assert [pull.check["conclusion"] for pull in repo.pulls] == ["skipped"] * 3

    service.stop()
    service.start(WORKER_SETTLE_SECONDS=3600)
    service.send_and_await_checks(
        moved.change("edited", base="main"),
        paused.change("edited", base="main"),
        labelled.change("unlabeled", labels=[]),
    )
    assert moved.check["status"] == labelled.check["status"] == "queued"
    assert (paused.check["conclusion"], titles(paused)[-1]) == ("action_required", "Paused")


def test_a_label_that_follows_the_pull_request_is_heeded(service, github):
    pull = propose(host(github, APPROVAL + "skip: {labels: dependencies}"), fork=True)
    service.settle(pull.event("opened"))
    service.settle(pull.change("labeled", labels=["dependencies"]))
    assert conclusions(pull) == ["action_required", "skipped"]


def test_a_check_that_waits_has_a_button_for_maintainers(service, github):
    repo = host(github, APPROVAL)
    pull = propose(repo, fork=True)
    service.settle(pull.event("opened"))
    advance_main(repo, {CONFIG: MISTAKEN})
    service.settle(*(repo.press(pull.check, "Approve and run", who) for who in ("sam", "maya")))
    assert [run["request"]["commanded"] for run in service.runs()] == [False, True]


def test_a_merge_queue_is_judged_by_its_branch_and_not_by_the_entry_ahead(service, github):
    repo = host(github, MISTAKEN)
    ahead = propose(repo, {CONFIG: "checks: []"})
    head = repo.source.commit({"b": "2"}, branch="queue")
    repo.push("queue")
    service.settle(repo.merge_group(head, ahead=ahead.head_sha))
    (run,) = service.runs()
    assert run["request"]["base_tip"] == run["request"]["merge_base"] == repo.commit_id("main")
    assert "chekcs" in run["error"]


@pytest.mark.parametrize("lost", [False, True])
def test_a_pull_request_posts_no_check_on_a_commit_in_a_merge_queue(service, github, lost):
    repo = host(github, APPROVAL)
    branch_off(repo, "broken", {CONFIG: MISTAKEN})
    head = repo.source.commit({"b": "2"}, branch="queue")
    repo.push("queue")
    queued = repo.merge_group(head)
    queued.payload["merge_group"]["base_ref"] = "refs/heads/broken"
    service.settle(queued)
    stranger = repo.open_pull("queue", fork=True)
    service.settle(stranger.event("opened"))
    merge, _ = service.runs()
    assert [check["external_id"] for check in repo.check_runs] == [merge["id"]]

    left = repo.merge_group(head, "destroyed")
    service.settle(stranger.change("labeled", labels=["any"]) if lost else left)
    review = service.runs()[-1]
    assert (stranger.check["external_id"], titles(stranger)[-1]) == (review["id"], WAITING)


def test_only_dependency_bots_go_without_a_model(service, github):
    repo = host(github, MISTAKEN)
    pulls = [propose(repo, author=login) for login in ("dependabot[bot]", "claude[bot]")]
    service.settle(*(pull.event("opened") for pull in pulls))
    assert ["evidence_only" in service.runs(pull)[0]["request"] for pull in pulls] == [True, False]


def test_only_the_apps_owner_is_served_unless_more_are_listed(service, github):
    owners = ["acme", "friend", "acme-fake"]
    pulls = [propose(host(github, MISTAKEN, name=f"{owner}/widgets")) for owner in owners]
    for count, listed in enumerate([None, "someone, FRIEND", "*"], 1):
        if listed:
            service.stop()
            service.start(GITHUB_ALLOWED_ACCOUNTS=listed)
        service.settle(*(pull.event("opened") for pull in pulls))
        assert {token.installation.account for token in github.tokens} == set(owners[:count])
        assert len(service.runs()) == count


def test_one_stranger_cannot_spend_what_all_forks_share(glovebox, github):
    repo = host(github, MISTAKEN)
    greedy, other = (propose(repo, fork=True, author=login) for login in ("sam", "kim"))
    with Service(glovebox, github, BUDGET_DAILY_FORK_TOKENS=1000) as service:
        today = "unixepoch() / 86400"
        service.change(f"INSERT INTO spend VALUES (?, {today}, 1, 240)", repo.id)
        service.change(f"INSERT INTO author_spend VALUES (?, {today}, 'sam', 240)", repo.id)
        for delivery in (greedy.event("opened"), other.event("opened")):
            service.settle(delivery)
        service.settle(greedy.comment("/glovebox review"))
        assert [run["request"]["token_budget"] for run in service.runs()] == [10, 250, 760]


def test_an_owners_github_repository_holds_defaults(service, github):
    def outcome(config, **fields):
        repo = host(github, config, name=f"acme/r{len(github.repositories)}")
        service.settle((pull := propose(repo, fork=True, **fields)).event("opened"))
        return pull.check["output"]["title"]

    defaults = APPROVAL + "skip: {labels: wip}"
    home = host(github, MISTAKEN, {"glovebox.yml": defaults}, name="acme/.github")
    assert outcome("") == WAITING
    assert outcome("skip: {labels: draft}", labels=["wip"]) == WAITING
    home.git("update-ref", "-d", "refs/heads/main")
    assert outcome("skip: {authors: sam}") == "Skipped because of its author"


def test_a_key_that_the_operator_has_locked_cannot_be_changed(glovebox, github, tmp_path):
    (defaults := tmp_path / "defaults.yml").write_text(APPROVAL)
    pull = propose(host(github, "forks: auto\nskip: {authors: sam}"), fork=True)
    with Service(glovebox, github, DEFAULT_CONFIG=defaults, LOCKED_KEYS="Forks, skip") as service:
        service.settle(pull.event("opened"))
    assert titles(pull) == [WAITING]
    done = glovebox.run("serve", **github.settings, LOCKED_KEYS="froks")
    assert done.returncode == 2 and 'no key "froks"' in done.stderr
