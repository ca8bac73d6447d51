"""Who may hold a review back, or lift its verdict. None of these starts a VM."""

from support.repos import CONFIG
from support.scenes import branch_off, conclusions, host, propose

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
