"""Comment commands and buttons. A mistaken config ends each run before any VM starts."""

import pytest
from support.product import wait_for
from support.scenes import MISTAKEN, conclusions, host, propose


@pytest.fixture
def pull(github, service):
    """From a fork, and older than the App's installation."""
    pull = propose(host(github, MISTAKEN), {"a.c": "int a;\n"}, fork=True)
    service.settle(github.installation.change("created"))
    return pull


def reactions(pull):
    return [content for _, content in pull.reactions]


def test_bots_strangers_edits_quotes_and_code_trigger_nothing(service, github, pull):
    pull.repo.permissions |= {"other[bot]": "write", "reader": "read"}
    edited = pull.comment("/glovebox review")
    edited.payload["action"] = "edited"
    service.settle(
        edited,
        *(
            pull.comment("/glovebox review", author)
            for author in ("other[bot]", github.bot, "reader", "sam")
        ),
        pull.comment("> /glovebox review"),
        pull.comment("`/glovebox review`"),
        pull.comment("```\n/glovebox review\n```"),
        pull.comment("@somebody review"),
    )
    assert service.runs() == [] and pull.reactions == [] and pull.check_runs == []
    assert not github.calls("issues/create-comment")


def test_each_form_of_review_starts_exactly_one_run(service, github, pull):
    service.settle(pull.comment("/glovebox review\r\n\r\nthanks"))
    service.settle(pull.comment(f"@{github.slug} review security", "ada"))
    service.settle(pull.comment_on_line("a.c", 1, "/glovebox review full"))

    requests = [run["request"] for run in service.runs()]
    assert [request.get("agent") for request in requests] == [None, "security", None]
    assert all(request["commanded"] for request in requests)
    assert reactions(pull) == ["eyes"] * 3


def test_the_first_command_on_an_old_and_idle_fork_is_carried_out(service, pull):
    service.stop()
    service.change("UPDATE pulls SET touched_ms = 0")
    service.change("INSERT INTO commands VALUES ('pruned after the pull requests', 0, '')")
    service.start()
    wait_for(lambda: not service.query("commands", ["key"]), "old records to be deleted")
    service.settle(pull.comment("/glovebox review"))
    assert len(service.runs()) == 1 and pull.bot_comments == []


def test_help_is_given_once_where_it_was_asked_for(service, github, pull):
    github.echo = True
    unknown = pull.comment("/glovebox reveiw")
    service.settle(unknown)
    service.settle(unknown, pull.comment_on_line("a.c", 1, "/glovebox help"))

    (in_conversation,) = pull.bot_comments
    question, in_thread = pull.inline_comments
    assert "reveiw" in in_conversation["body"] and "review full" in in_thread["body"]
    assert in_thread["in_reply_to_id"] == question["id"]
    assert reactions(pull) == ["confused", "+1"] and service.runs() == []


def test_a_pause_lasts_until_resume_and_cannot_be_replayed(service, pull):
    pause = pull.comment("/glovebox pause")
    service.settle(pause, pull.push({"a.c": "int b;\n"}))
    assert service.states() == ["cancelled"] and pull.check_runs == []

    service.settle(pull.comment("/glovebox resume"))
    assert [run["head"] for run in service.runs()[1:]] == [pull.head_sha]

    # The signature does not cover the delivery's id.
    pause.guid = "00000000-0000-0000-0000-000000000001"
    service.settle(pause, pull.push({"a.c": "int c;\n"}))
    assert len(service.runs()) == 3 and service.states().count("cancelled") == 1


def test_a_command_approves_no_commit_that_was_pushed_after_it(service, github, pull):
    approval = pull.comment("/glovebox review")
    github.clock_skew += 5
    pull.push({"a.c": "int evil;\n"})
    service.settle(approval)
    assert service.runs() == []
    assert "changed after your comment" in pull.bot_comments[0]["body"]

    service.settle(pull.comment("/glovebox review"))
    assert [run["head"] for run in service.runs()] == [pull.head_sha]


def test_a_command_approves_no_commit_that_was_put_back_after_it(service, github, pull):
    service.settle(pull.event("opened"))
    service.stop()
    service.start(WORKER_ATTEMPTS=1)  # No waiting for GitHub to show the push.
    harmless = pull.push({"a.c": "int harmless;\n"})
    approval = pull.comment("/glovebox review")
    github.clock_skew += 5
    pull.repo.source.git("reset", "-q", "--hard", pull.heads[0])
    pull.sync()
    service.settle(harmless, approval)
    assert [run["request"]["commanded"] for run in service.runs()] == [False]
    assert "changed after your comment" in pull.bot_comments[0]["body"]


def test_a_closed_pull_request_runs_nothing_and_says_so(service, pull):
    service.settle(pull.close(), pull.comment("/glovebox run true"))
    assert service.runs() == []
    assert "closed" in pull.bot_comments[0]["body"]


def test_a_question_in_a_thread_carries_its_place_and_a_failure_is_told(service, pull):
    pull.comment_on_line("a.c", 1, "Hm.")
    service.settle(pull.reply(pull.inline_comments[0], "/glovebox ask why?"))
    (run,) = service.runs()
    assert run["request"]["kind"] == "ask"
    assert run["request"]["text"].startswith("why?") and "a.c, line 1" in run["request"]["text"]
    assert "chekcs" in pull.inline_comments[-1]["body"]
    assert pull.check_runs == []


def test_the_rerun_button_finds_the_pull_request_of_a_fork(service, pull):
    repo = pull.repo
    service.settle(repo.rerun_suite(pull.head_sha))
    service.settle(repo.rerun(pull.check_runs[0]))
    assert conclusions(pull) == ["action_required", "action_required"]

    service.settle(repo.rerun(pull.check_runs[0], sender="sam"))
    pull.push({"a.c": "int b;\n"})
    service.settle(repo.rerun(pull.check_runs[0]))
    assert len(service.runs()) == 2


def test_a_merge_queue_is_told_of_a_failure_and_can_try_again(service, pull):
    service.settle(pull.repo.merge_group(pull.head_sha))
    service.settle(pull.repo.rerun(pull.check_runs[0]))
    assert conclusions(pull) == ["action_required", "action_required"]
    assert [run["kind"] for run in service.runs()] == ["merge", "merge"]
