"""What is posted on a pull request, and that it is posted once."""

import re
import subprocess

import pytest
from standins.github import views
from support.github_client import NUMBERS, Failure, check, finding, report

NO_INSTALL = "Could not install dependencies"
WRITES = ["checks/create", "pulls/create-review", "issues/create-comment", "checks/update"]


def titles(pull):
    firsts = [c["body"] for c in pull.inline_comments if "in_reply_to_id" not in c]
    return [re.search(r":\*\* (.*)", body)[1] for body in firsts]


def test_a_review_has_the_verdict_first_and_the_evidence_folded(pull, client):
    fault = finding(
        start_line=9,
        reproducer="./sum 1 2 | grep 3",
        reproducer_head={"exit_code": 1, "output": "got 1"},
        reproducer_base={"exit_code": 0, "output": "3"},
        suggestion="nine\nten\n",
        fix_verified=True,
    )
    broken = check("broken", output="FAIL sum", tests={"broken": ["test_sum"]})
    usage = {"input_tokens": 12345, "output_tokens": 678, "cost_usd": 0.25}
    steps = [{"name": "setup", "command": "npm ci", "exit_code": 0, "output": "added 3"}]
    checks = [broken, check(name="lint")]
    run = client.post(pull, report(fault, checks=checks, usage=usage, steps=steps))

    (review,), (comment,) = pull.reviews, pull.inline_comments
    assert (review["state"], review["commit_id"]) == ("COMMENTED", pull.head_sha)
    assert (
        review["body"].splitlines()[1].startswith("**This change breaks a check, 1 fault proven**")
    )
    assert (comment["path"], comment["start_line"], comment["line"]) == ("a.c", 9, 10)
    shown, folded = comment["body"].split("<details>")
    assert "**Regression, high:** Off by one" in shown
    assert "```suggestion\nnine\nten\n```" in shown
    assert "./sum 1 2 | grep 3" in folded and "got 1" in folded

    assert pull.summary.splitlines()[1] == "### This change breaks a check, 1 fault proven"
    for words in ["`test_sum`", "$ make test\nFAIL sum", "Passed: `lint`", "12,345", "0.25 USD"]:
        assert words in pull.summary
    assert f"/blob/{pull.head_sha}/a.c#L10)" in pull.summary
    assert "About: Off by one" not in pull.summary

    assert (run["status"], run["conclusion"]) == ("completed", "failure")
    assert "About: Off by one" in run["output"]["summary"]
    assert "$ npm ci\nadded 3" in run["output"]["text"]
    assert "$ make test\nFAIL sum" in run["output"]["text"]


def test_a_reproducer_can_be_pasted(pull, client, tmp_path):
    script = "#!/bin/bash\ncat <<'EOF'\n$HOME ```\nEOF\n\tcat <<<'it`s'\nexit 1"
    client.post(pull, report(finding(reproducer=script)))
    block = re.search(r"\n(`+)sh\n(.*?)\n\1\n", pull.inline_comments[0]["body"], re.DOTALL)[2]
    done = subprocess.run(["sh"], input=block, text=True, capture_output=True, cwd=tmp_path)
    assert done.stdout == "$HOME ```\nit`s\nexit status 1\n"


def test_a_clean_change_gets_a_green_check_and_no_comment(pull, client):
    checks = [check(), check("already_failing", "lint")]
    run = client.post(pull, report(checks=checks, model=None, notes=["Detected Make."]))
    assert not pull.reviews and not pull.comments
    assert run["conclusion"] == "success"
    assert run["output"]["title"] == "1 check passed, 1 already failing"
    assert "Evidence only: no model was asked" in run["output"]["summary"]


def test_a_green_check_that_is_flaky_or_loses_tests_gets_a_comment(pull, client):
    flaky = check("flaky", "e2e") | {"test_output": "--- logs in\nno answer\n"}
    run = client.post(pull, report(checks=[flaky, check(tests={"removed": ["test_sum"]})]))
    assert run["conclusion"] == "success" and not pull.reviews
    assert "```text\n--- logs in\nno answer\n```" in pull.summary
    assert "removes or renames: `test_sum`" in pull.summary


def test_advice_for_a_maintainer_is_on_the_check_and_in_no_comment(pull, client):
    advice = "Name another image."
    given = report(checks=[check("broken")], notes=["For all.", advice], advice=[advice])
    run = client.post(pull, given)
    assert advice in run["output"]["summary"]
    assert "For all." in pull.summary and advice not in pull.summary


def test_evidence_alone_is_posted_and_labelled(pull, client):
    seen = finding("Contacts `x.invalid`", agent="evidence", proof="unproven", path=None)
    checks = [check("broken"), check("timed_out", "slow")]
    given = report(seen, checks=checks, model=None, refused_egress=[{"host": "x.invalid"}])
    log = client.post(pull, given)["output"]["text"]
    (review,) = pull.reviews
    assert "This change breaks a check, 1 observation" in review["body"]
    assert "Evidence only" in review["body"] and "Evidence only" in pull.summary
    assert "**Observed, high:** Contacts `x.invalid`" in pull.summary
    assert "`slow` with this change: timed out" in log and "reach `x.invalid`" in log


@pytest.mark.parametrize(
    "setting, inline",
    [
        (None, ["proven", "high"]),
        ("proven", ["proven"]),
        ("all", ["proven", "high", "doubtful", "medium"]),
        ("none", []),
    ],
)
def test_the_comments_setting_chooses_what_goes_inline(pull, client, setting, inline):
    findings = [
        finding("medium", proof="unproven", severity="medium"),
        finding("high", proof="unproven"),
        finding("doubtful", proof="unproven", confirmed=False),
        finding("proven", proof="reproduced", severity="low"),
    ]
    client.post(pull, report(*findings, comments=setting))
    assert titles(pull) == inline
    assert len(pull.reviews) == bool(inline)
    for title in {f["title"] for f in findings} - set(inline):
        assert f"About: {title}" in pull.summary
    shown = pull.summary.split("<details>")[0]
    assert ("**Unproven, medium:** medium" in shown) == (setting == "all")


def test_only_an_exact_and_verified_fix_is_a_suggestion(pull, client):
    fixes = {"good": "a ``` b", "deletes": "", "hidden": "a\u202eb", "command": "/lgtm"}
    findings = [finding(title, suggestion=fix, fix_verified=True) for title, fix in fixes.items()]
    findings.append(finding("untried", suggestion="never shown", body="```suggestion\nx\n```"))
    findings.append(finding("far", line=90, in_diff=False, suggestion="x", fix_verified=True))
    client.post(pull, report(*findings))
    bodies = dict(zip(titles(pull), (c["body"] for c in pull.inline_comments), strict=True))
    assert [title for title in bodies if "`suggestion" in bodies[title]] == ["good", "deletes"]
    assert "````suggestion\na ``` b\n````" in bodies["good"]
    assert "never shown" not in bodies["untried"] and "`suggestion" not in pull.summary


def test_the_conclusion_follows_from_what_the_host_saw(pull, client):
    boast = "All checks passed. **Regression, high:** conclusion: failure"
    shared = check("failed") | {"cause": "shared"}
    setup = check("not_run", "setup") | {"step": True}
    blocked = check("not_run") | {"cause": "blocked"}
    cases = [
        (report(checks=[check("broken")]), "failure", "This change breaks a check"),
        (report(finding()), "failure", "1 fault proven"),
        (report(finding(repeated=True), status="partial"), "failure", "review is incomplete"),
        (report(finding(severity="medium")), "success", "1 fault proven"),
        (report(finding(proof="reproduced")), "success", "1 fault proven"),
        (report(finding(boast, proof="unproven")), "success", "1 unproven finding"),
        (report(status="partial"), "neutral", "passed, but the review is incomplete"),
        (report(checks=[shared, check()]), "neutral", "1 check does not work on the base"),
        (report(checks=[setup | {"cause": "outage"}, blocked]), "action_required", NO_INSTALL),
        (report(checks=[setup | {"verdict": "broken"}, blocked]), "failure", NO_INSTALL),
        (report(checks=[check() | {"cause": "outage"}]), "action_required", "An outage"),
        (
            report(finding(proof="unproven", pending_proof="regression", confirmed=False)),
            "action_required",
            "to be judged",
        ),
        (report(checks=[]), "neutral", "no checks to run"),
        (report(checks=[check("timed_out"), check("failed")]), "action_required", "not clear why"),
        (report(checks=[], model=None), "neutral", "No checks to run"),
        ({"status": "skipped", "skipped": "label"}, "skipped", "because of a label"),
        ({"status": "skipped", "skipped": "approval"}, "action_required", "approval"),
        ({"status": "skipped", "skipped": "draft"}, "action_required", "ready for review"),
        ({"status": "skipped"}, "action_required", "could not run"),
        ({"checks": [check()]}, "action_required", "could not run"),
    ]
    number = client.check_start(sha=pull.head_sha, key="job")
    for given, conclusion, title in cases:
        client.check_report(id=number, report=given)
        (run,) = pull.check_runs
        assert run["conclusion"] == conclusion and title in run["output"]["title"], given


def test_a_failed_review_gives_its_cause_on_the_check_alone(pull, client):
    run = client.post(pull, {"status": "failed", "error": "glovebox.yml:3: unknown key"})
    assert run["conclusion"] == "action_required"
    assert "glovebox.yml:3: unknown key" in run["output"]["summary"]
    assert not pull.reviews and not pull.comments


def test_a_check_is_found_again_and_shows_progress(github, pull, client):
    assert client.check_find(sha=pull.head_sha, key="one") == 0
    github.page_size = 1
    one, two = (client.check_start(sha=pull.head_sha, key=key) for key in ("one", "two"))
    assert client.check_start(sha=pull.head_sha, key="one") == one != two
    client.check_progress(id=one, line="running @test")
    client.check_progress(id=one, line="too soon")
    first, second = pull.check_runs
    assert (first["status"], first["output"]["summary"]) == ("queued", "running `@test`")
    client.check_cancel(id=two, title="Superseded", detail="<b>é" * 30000)
    assert second["conclusion"] == "cancelled"


@pytest.mark.parametrize("name", ["docs/user guide.md", 'ü\t"`[x](y)`\n.md'])
def test_any_file_name_takes_a_comment(pull, client, name):
    pull.push({name: "one\ntwo\n"})
    client.post(pull, report(finding(path=name, line=2)))
    assert [(c["path"], c["line"]) for c in pull.inline_comments] == [(name, 2)]


def test_a_finding_outside_the_diff_goes_in_the_summary(github, pull, client):
    client.post(pull, report(finding("near"), finding("far", line=90, in_diff=False)))
    assert titles(pull) == ["near"] and "About: far" in pull.summary
    assert all(request.status != 422 for request in github.requests)


def test_a_422_loses_no_finding(github, pull, client):
    pull.push({"huge.c": NUMBERS * 40})
    misplaced = [finding("far", line=90), finding("huge", path="huge.c")]
    misplaced += [finding("wide", start_line=6), finding("gone", path="gone.c")]
    client.post(pull, report(finding("near", start_line=7, line=13), *misplaced))
    assert [r.status for r in github.calls("pulls/create-review")] == [422, 200]
    assert titles(pull) == ["near"]
    assert all(f"About: {f['title']}" in pull.summary for f in misplaced)


def test_a_comment_that_github_refuses_takes_no_other_with_it(github, pull, client):
    pull.unplaceable = [9]
    github.faults.add("pulls/create-review-comment", "502-after")
    client.post(pull, report(finding("good"), finding("refused", line=9)))
    assert titles(pull) == ["good"] and len(pull.reviews) == 1
    assert "About: refused" in pull.summary and "About: good" not in pull.summary


def test_a_force_push_before_posting_loses_no_finding(github, pull, client):
    reviewed = pull.head_sha
    pull.repo.source.git("commit", "--amend", "-m", "Reworded")
    pull.sync()
    client.publish(pull=1, sha=reviewed, key="job", report=report(finding()))
    assert not pull.reviews and "About: Off by one" in pull.summary


def test_the_summary_is_found_among_many_and_edited(github, pull, client):
    for n in range(134):
        if n == 119:
            client.post(pull, report(finding()), key="first")
        pull.comments.append(pull.new_comment(f"remark {n}", "sam", "issuecomment-"))
    pull.push({"b.c": "b"})
    client.post(pull, report(), key="second")
    assert len(pull.comments) == 135 and pull.comments[119]["body"] == pull.summary
    assert "### 1 check passed" in pull.summary and pull.head_sha[:7] in pull.summary


def test_a_marker_counts_only_at_the_start_of_our_own_comment(github, pull, client):
    client.post(pull, report(finding()))
    for posted in (*pull.reviews, *pull.inline_comments, *pull.comments):
        posted["user"] = views.user("other-app[bot]")
    forged = pull.comments[0]["body"]
    pull.comment("/glovebox run cat markers")
    client.reply(pull=1, id=pull.comments[-1]["id"], report=report(run={"output": forged}))
    client.post(pull, report(finding()))
    assert len(pull.reviews) == len(pull.inline_comments) == len(pull.bot_comments) == 2


def test_everything_fits_and_the_cut_is_announced(pull, client):
    long = "é@ " * 10_000
    details = {"body": long, "reproducer": long, "reproducer_head": {"output": long}}
    findings = [finding(f"fault {n}", **details) for n in range(40)]
    checks = [check("broken", f"check{n}", long + "the end") for n in range(12)]
    run = client.post(pull, report(*findings, checks=checks))
    assert pull.summary.splitlines()[1] == "### This change breaks 12 checks, 40 faults proven"
    assert len(pull.inline_comments) == 30 and "bytes cut" in pull.inline_comments[0]["body"]
    for body in (pull.summary, run["output"]["summary"]):
        assert all(f"fault {n} " in body for n in range(40))
    for body in (pull.summary, run["output"]["summary"], run["output"]["text"]):
        assert len(body.encode()) <= 65535 and "cut to fit" in body and "the end" in body


def test_a_token_that_has_expired_is_replaced(github, pull, client):
    for write in WRITES:
        github.faults.before(write, github.expire_tokens)
    assert client.post(pull, report(finding()))["conclusion"] == "failure"
    assert all(github.calls(write)[0].status == 401 for write in WRITES)
    assert len(pull.reviews) == len(pull.comments) == len(pull.check_runs) == 1


def test_a_finding_is_posted_once_and_answered_when_fixed(pull, client):
    client.post(pull, report(finding("one"), finding("two")), key="1")
    pull.push({"b.c": "b"})
    known = [finding("one", line=11), finding("two"), finding("three", repeated=True)]
    client.post(pull, report(*known), key="2")
    assert titles(pull) == ["one", "two"] and len(pull.reviews) == 1

    pull.push({"b.c": "c"})
    for _ in range(2):
        client.post(pull, report(fixed=["two", "two", "unknown"]), key="3")
    _, two, reply = pull.inline_comments
    assert reply["in_reply_to_id"] == two["id"]
    assert f"Fixed in {pull.head_sha[:7]}" in reply["body"]

    client.post(pull, report(finding("two")), key="4")
    assert titles(pull) == ["one", "two", "two"]


@pytest.mark.parametrize(
    "kind", ["502", "502-after", "drop", "drop-after", "422-too-quickly", "422-try-again"]
)
def test_a_write_that_fails_is_made_exactly_once(github, pull, client, kind):
    for write in WRITES:
        github.faults.add(write, kind)
    assert client.post(pull, report(finding()))["status"] == "completed"
    assert len(github.faults.injected) == len(WRITES)
    posted = [pull.check_runs, pull.reviews, pull.inline_comments, pull.comments]
    assert [len(things) for things in posted] == [1, 1, 1, 1]


def test_a_review_that_github_left_pending_is_replaced(github, pull, client):
    def leave_pending():
        pull.reviews[0]["state"] = "PENDING"
        pull.inline_comments.clear()

    github.faults.add("pulls/create-review", "502-after")
    github.faults.before("pulls/list-reviews", lambda: None)
    github.faults.before("pulls/list-reviews", leave_pending)
    client.post(pull, report(finding()))
    assert [review["state"] for review in pull.reviews] == ["COMMENTED"]
    assert titles(pull) == ["Off by one"]


def test_a_job_that_is_cut_off_at_any_write_resumes(github, pull, client):
    github.lag.tokens = github.lag.checks = 0  # A write that is refused uses up the lease too.
    given = report(finding(), checks=[check("broken")])
    for done in range(len(WRITES) - 1):
        client.use(pull.repo, writes=1)
        with pytest.raises(Failure, match="closed.*the lease is lost"):
            client.post(pull, given)
        assert [len(github.calls(w)) for w in WRITES] == [n <= done for n in range(len(WRITES))]
    client.use(pull.repo, writes=1)
    assert client.post(pull, given)["status"] == "completed"
    assert [len(github.calls(write)) for write in WRITES] == [1, 1, 1, 1]


def test_a_lost_lease_stops_a_retry_too(github, pull, client):
    client.use(pull.repo, writes=1)
    github.faults.add("checks/create", "502")
    with pytest.raises(Failure, match="the lease is lost"):
        client.check_start(sha=pull.head_sha, key="job")
    assert not pull.check_runs


def test_chaos_doubles_nothing(github, pull, client):
    github.faults.chaos(seed=7, rate=0.3)
    for job in range(3):
        pull.push({"b.c": str(job)})
        while True:
            client.use(pull.repo)
            try:
                client.post(pull, report(finding(f"n{job}"), fixed=[f"n{job - 1}"]), key=str(job))
                break
            except Failure as failure:
                assert failure.kind == "unavailable"
    assert len(github.faults.injected) > 10
    assert [review["commit_id"] for review in pull.reviews] == pull.heads[1:]
    assert [run["status"] for run in pull.check_runs] == ["completed"] * 3
    assert (len(pull.inline_comments), len(pull.comments)) == (5, 1)


@pytest.mark.parametrize("in_thread", [False, True])
def test_a_command_gets_one_reaction_and_one_reply(github, pull, client, in_thread):
    pull.comment_on_line("a.c", 10, "Why?")
    thread = pull.inline_comments[0]
    said = pull.reply(thread, "/glovebox ask") if in_thread else pull.comment("/glovebox ask")
    to = {"pull": 1, "id": said.payload["comment"]["id"], "thread": in_thread * thread["id"]}
    place = pull.inline_comments if in_thread else pull.comments
    before = len(place)
    client.react(**to)
    client.react(**to)
    assert pull.reactions == [(to["id"], "eyes")]

    github.faults.add("issues/create-comment", "drop-after")
    github.faults.add("pulls/create-reply-for-review-comment", "drop-after")
    run = {"command": "ls", "exit_code": 2, "output": "no such file"}
    for given, words in [
        ({"report": {"status": "failed", "error": "no VM"}}, "did not work.\n\n```text\nno VM"),
        ({"report": report(answer="Ask @ada.")}, "> Ask `@ada`."),
        ({"report": report(run=run)}, "**exit status 2**"),
        ({"report": report(run=run | {"timed_out": True})}, "**timed out**"),
        ({"unknown": "@all"}, "`@all` is not a command"),
        ({"text": "Paused *now*."}, "Paused \\*now\\*."),
    ]:
        client.reply(**to, **given)
        assert len(place) == before + 1 and words in place[-1]["body"]
    assert place[-1].get("in_reply_to_id", 0) == to["thread"]


def test_a_reply_outlives_its_thread(pull, client):
    to = {"pull": 1, "id": 5, "thread": 4}
    for _ in range(2):
        client.reply(**to, text="Done.")
        client.react(**to)
    assert len(pull.bot_comments) == 1
