"""What people's words do to a review: issues, comments and dismissals."""

import json

import pytest
from standins.model import Model, finding
from support.scenes import conclusions, host, propose
from support.service import Service

pytestmark = pytest.mark.vm

CONFIG = "checks: {test: 'test ! -e broken'}\nagents: [correctness]\n"
FAR = "# far\n" * 15
FILES = {"sum.sh": f"echo $(($1 + $2))\n{FAR}", "till.sh": "sh sum.sh 2 1\n"}
SUBTRACTS = f"echo $(($1 - $2))\n{FAR}"
REPRODUCER = 'test "$(sh sum.sh 2 1)" = 3'


def dropped(service):
    return {d["title"]: (d["reason"], d["detail"]) for d in service.runs()[-1]["report"]["dropped"]}


def test_a_dismissal_lasts_until_its_code_changes(glovebox, github):
    repo = host(github, CONFIG, FILES)
    other = host(github, CONFIG, name="acme/secrets")
    other.issues[8] = other.issues[9] = {"title": "Secret", "body": "Of another repository."}
    repo.issues |= {7: {"title": "Sums are off", "body": "Subtract."}, 8: {"moved_to": other}}
    repo.issues[9] = {"title": "Unrelated", "body": "Same number."}
    pull = propose(repo, {"sum.sh": SUBTRACTS}, body="Fixes #7 and #8, like acme/secrets#9.")
    pull.comment("What of the till?", "sam")
    pull.comment("Coverage fell.", "cover[bot]")
    pull.comment_on_line("sum.sh", 1, "Minus?")

    with Model() as model, Service(glovebox, github, **model.settings) as service:
        outside = finding("till.sh", 1, "The till is short")
        model.script(
            "correctness", [finding("sum.sh", 1, "Subtracts", reproducer=REPRODUCER), outside]
        )
        service.settle(pull.event("opened"))
        told = model.requests[0]
        assert told.data("issue") == "Issue 7: Sums are off\nSubtract.\n"
        assert told.data("comment") == "By sam\nWhat of the till?\nBy maya, on sum.sh:1\nMinus?\n"
        assert conclusions(pull) == ["failure"]
        own, thread = pull.inline_comments

        service.settle(pull.reply(thread, "/glovebox dismiss", author="sam"))
        service.settle(pull.reply(own, "/glovebox dismiss"))
        assert conclusions(pull) == ["failure"] and "no finding" in pull.inline_comments[-1]["body"]

        asked = len(model.requests)
        service.settle(pull.reply(thread, "/glovebox dismiss Refunds are negative."))
        assert conclusions(pull) == ["success"] and "**Dismissed:** Subtracts" in pull.summary
        assert dropped(service) == {"Subtracts": ("dismissed", "Refunds are negative.")}
        (annotation,) = repo.annotations
        assert (annotation["path"], annotation["title"]) == (
            "till.sh",
            "Unproven, high: The till is short",
        )
        service.settle(pull.comment("/glovebox dismiss `till.sh:1`"))
        assert len(dropped(service)) == 2 and len(model.requests) == asked

        model.script("correctness")
        service.settle(pull.push({"sum.sh": f"{SUBTRACTS}# Far below.\n"}))
        assert conclusions(pull)[-1] == "success" and len(dropped(service)) == 2
        assert model.requests[-1].data("guidance") == "- Refunds are negative.\n"

        service.settle(pull.push({"sum.sh": f": nearby\n{SUBTRACTS}", "broken": ""}))
        assert list(dropped(service)) == ["The till is short"]
        service.settle(pull.reply(thread, "/glovebox dismiss"))
        assert len(dropped(service)) == 2 and conclusions(pull)[-1] == "failure"
        # One was dismissed again once its code had changed.
        counts = {"posted": 2, "fixed": 0, "dismissed": 3}
        assert json.loads(glovebox.run("stats", "--json").stdout)["findings"] == counts
        assert 'glovebox_findings{state="dismissed"} 3\n' in service.metrics()

    mixed = [token.permissions for token in github.tokens if "contents" in token.permissions]
    assert all(permissions == {"contents": "read"} for permissions in mixed)
