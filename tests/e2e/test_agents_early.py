"""Agents that read while the checks run, and a broken check that shows before the review ends."""

import json
import threading

import pytest
from standins.model import Model, call, finish
from support.gateway import Page, Upstream
from support.product import PATIENCE, wait_for
from support.scenes import host, propose
from support.service import Service

pytestmark = pytest.mark.vm


def test_nothing_waits_for_what_it_does_not_need(glovebox, github):
    has_read = threading.Event()

    def once_an_agent_has_read(request):
        request.reply(Page(b"go") if has_read.wait(PATIENCE) else Page(status=500))

    def when_told_of_the_checks(_):
        wait_for(lambda: "breaks a check" in pull.check_runs[-1]["output"]["title"], "the title")
        seen.append(dict(pull.check_runs[-1]))
        return finish("Seen.")

    seen = []
    with Upstream() as registry, Model() as model:
        registry.pages = {"/gate": once_an_agent_has_read}
        config = {
            "setup": f"curl -sf {registry.url}/gate >installed",
            "checks": {"answer": "cat answer.c; grep -q 42 answer.c"},
            "agents": ["correctness", "security"],
        }
        repo = host(github, json.dumps(config), {"answer.c": "int answer = 42;\n"})
        pull = propose(repo, {"answer.c": "int answer = 41;\n"})
        read = call("read_file", path="answer.c")
        model.script(
            "correctness",
            read,
            lambda _: has_read.set() or finish("Too soon."),
            when_told_of_the_checks,
        )
        model.script("security", call("run", command="cat installed"))
        settings = {"REVIEW_AGENTS_WAIT": None, "REVIEW_REPEAT_SECONDS": 0}
        with Service(
            glovebox, github, GATEWAY_ALLOW=registry.url, **settings, **model.settings
        ) as service:
            service.settle(pull.event("opened"))
            report = service.runs(pull)[-1]["report"]

    assert (report["status"], report["checks"][0]["verdict"]) == ("completed", "broken")
    assert not model.requests[0].data("evidence")
    source, refusal, *_ = model.results("correctness")
    assert "answer = 41" in source and 'source="evidence"' not in source
    assert "call `finish` again" in refusal and "Check answer: " in refusal
    assert report["agents"][0]["summary"] == "Seen."
    assert "go" in model.results("security")[0]

    purposes = [vm["purpose"] for vm in report["vms"]]
    assert "agent:security" in purposes and "agent:correctness" not in purposes
    assert seen[0]["status"] == "in_progress" and "answer" in seen[0]["output"]["summary"]
