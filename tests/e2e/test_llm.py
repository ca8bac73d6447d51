"""The three providers and the tool loop, against the stand-in, with no VMs."""

import json
import threading
import time

import pytest
from standins.model import KEY, Call, Failure, Model, Reply, call, finish, tries
from standins.model_replies import QUIRKS
from support.product import PATIENCE
from support.talk import AT_ONCE, CHAT, ECHO, PROVIDERS, only, run_driver, talk, talk_side_by_side

YES = {"verdict": "yes", "reason": "r"}


@pytest.fixture(params=PROVIDERS)
def model(request):
    with Model(request.param) as model:
        yield model


@pytest.mark.parametrize(
    "manner", [{}, {"noisy": True, "split": 1}, {"whole": True}], ids=["plain", "noisy", "whole"]
)
def test_calls_are_answered_in_order_and_history_only_grows(model, manner):
    texts = ["naïve 🧤", 'a "quote"\n', "nul \0 byte"]
    outcome = talk(
        model,
        Reply("First.", [call("echo", text=t) for t in texts], usage=(100, 10, 0), **manner),
        Reply(calls=[ECHO], usage=(200, 20, 90), **manner),
        Reply("All done ✓", usage=(300, 30, 190), **manner),
    )
    assert outcome["answer"] == "All done ✓"
    assert [arguments["text"] for _, arguments in outcome["calls"]] == [*texts, "hi"]
    assert model.results("solo") == [*texts[:2], "nul \ufffd byte", "hi"]
    assert outcome["usage"] == [600, 60, 280]
    for before, after in zip(model.requests, model.requests[1:], strict=False):
        assert after.history[: len(before.history)] == before.history


@pytest.mark.parametrize(
    "quirks", [[quirk] for quirk in sorted(QUIRKS)] + [["no id", "no index"]], ids=" and ".join
)
def test_quirks_of_compatible_servers(quirks):
    with Model(CHAT, quirks=quirks) as model:
        turn = [call("echo", text="one"), call("echo", text="two")]
        assert talk(model, turn, ECHO, "Done.")["answer"] == "Done."
        assert model.results("solo") == ["one", "two", "hi"]


def test_malformed_calls_get_an_error_and_run_nothing(model):
    bad = {
        "no tool": call("rm", path="/"),
        "not one valid JSON object": Call("echo", '{"text": "unfinished'),
        "not one valid": Call("echo", '{"text": "a"}{"text": "b"}'),
        "`text` is missing": Call("echo", ""),
        "`text` must be a string": call("echo", text=7),
        "`times` must be a whole number": call("echo", text="a", times=0),
        "one of: yes, no": call("decide", verdict="maybe", reason="r"),
    }
    mendable = [
        Call("echo", 'Here you are:\n```json\n{"text": "a", "times": "2"}\n```'),
        call("echo", text="b", times=None),
        call("decide", verdict="Yes", reason="r"),
    ]
    outcome = talk(model, [*bad.values(), *mendable], "Done.")
    for words, result in zip(bad, model.results("solo"), strict=False):
        assert result.startswith("Error") and words in result
    assert outcome["calls"] == [
        ["echo", {"text": "a", "times": 2}],
        ["echo", {"text": "b"}],
        ["decide", YES],
    ]


@pytest.mark.parametrize(
    "shape",
    [YES, [YES], {"results": [YES]}, {"name": "decide", "arguments": YES}],
    ids=["bare", "list", "wrapped", "named"],
)
@only(CHAT)
def test_an_answer_in_a_code_fence_is_used(model, shape):
    outcome = talk(model, f"I looked at f() {{ }}.\n```json\n{json.dumps(shape)}\n```")
    assert outcome["calls"] == [["decide", YES]] and "error" not in outcome


@pytest.mark.parametrize(
    "turn",
    ['```json\n{"verdict": "yes", "reas\n```', "{oops", "", Call("echo", "{")],
    ids=["fenced", "bare", "empty", "call"],
)
def test_what_cannot_be_parsed_fails_after_three_tries(model, turn):
    outcome = talk(model, *[turn] * 9)
    assert "no usable reply in 3 tries" in outcome["error"]
    assert len(model.requests) == 3 and outcome["calls"] == []


@only(CHAT)
def test_prose_that_quotes_json_is_an_answer(model):
    text = 'The manifest is fine:\n```json\n{"name": "kit", "scripts": {}}\n```'
    assert talk(model, text)["answer"] == text
    assert talk(model, ECHO, "")["answer"] == ""


def test_a_verdict_is_asked_for_again(model):
    outcome = talk(model, "Looks right.", [call("decide", **YES), ECHO], role="judge")
    assert outcome["calls"] == [["decide", YES]] and len(model.requests) == 2
    assert "decide was not called" in talk(model, role="judge")["error"]


@pytest.mark.parametrize(
    "text",
    ["Do not merge this.", "I cannot help with that.", "}{ ~~ zxq", '{"error": "quota"}', ""],
)
def test_text_in_place_of_the_last_call_is_asked_for_again_and_kept(model, text):
    outcome = talk(model, ECHO, *[text] * 9, role="reviewer")
    assert "finish was not called" in outcome["error"] and outcome["words"] == text
    assert len(model.requests) == 4
    assert "finish was not called" in json.dumps(model.requests[-1].history)

    outcome = talk(model, ECHO, tries(text, finish("Done.")), role="reviewer")
    assert "error" not in outcome and outcome["calls"][-1][0] == "finish"


def test_words_are_kept_from_a_refusal_and_never_hold_the_key(model):
    outcome = talk(model, f"No quota for {KEY}.", Reply("No.", stop="refusal"), role="reviewer")
    assert outcome["words"] == f"No quota for {'*' * len(KEY)}.\n\nNo."


@only(CHAT)
def test_no_result_is_lost_to_the_last_call(model):
    good, done = call("decide", **YES), finish("Done.")
    refused, botched = call("decide", verdict="no", reason="refuse this"), call("decide")

    def tools_run(*turns):
        return [name for name, _ in talk(model, *turns, role="reviewer")["calls"]]

    assert tools_run([good, done]) == ["decide", "finish"] and len(model.requests) == 1
    assert tools_run([done, good]) == ["decide", "finish"] and len(model.requests) == 2
    assert tools_run([refused, done], good) == ["decide", "decide", "finish"]
    assert tools_run([botched, good, done], good) == ["decide", "decide", "finish"]
    assert tools_run(botched) == []
    assert tools_run('{"name": "finish", "arguments": {"summary": "Done."}}') == ["finish"]
    assert len(model.requests) == 1


def test_a_reply_that_is_cut_off_runs_nothing_and_raises_the_cap(model):
    cut = Reply(calls=[call("echo", text="half")], stop="cut")
    outcome = talk(model, tries(cut, ECHO), "Done.", LLM_OUTPUT_TOKENS=100)
    assert outcome["calls"] == [["echo", {"text": "hi"}]]
    caps = [v for r in model.requests for k, v in r.body.items() if k.startswith("max_")]
    assert caps == [100, 200, 200]
    assert "cut off" in talk(model, cut)["error"] and len(model.requests) == 3


@pytest.mark.parametrize("stop, words", [("refusal", "refused the task"), ("novel", "novel")])
def test_refusals_and_unknown_stops_are_final(model, stop, words):
    outcome = talk(model, Reply("Partly", [ECHO], stop=stop))
    assert words in outcome["error"] and outcome["calls"] == [] and len(model.requests) == 1


@only("anthropic")
def test_anthropics_own_stops(model):
    garbled = Reply(calls=[ECHO], stop="schema_enforcement_failed")
    outcome = talk(model, Reply("Wait.", stop="pause_turn"), tries(garbled, "Done."))
    assert outcome["answer"] == "Done." and outcome["calls"] == []
    assert [request.turn for request in model.requests] == [0, 1, 1]
    assert "does not fit" in talk(model, Reply(stop="model_context_window_exceeded"))["error"]


@pytest.mark.parametrize(
    "ending",
    ["hang up", "eof", "stall", Failure(200, "overloaded_error", code="server_error")],
    ids=["hang up", "eof", "stall", "error"],
)
def test_a_broken_stream_is_discarded_counted_and_retried(model, ending):
    broken = Reply(calls=[call("echo", text="half")], ending=ending, usage=(50, 5, 0))
    idle = 3 if ending == "stall" else 300
    outcome = talk(model, tries(broken, Reply("Done.", usage=(50, 5, 0))), LLM_IDLE_SECONDS=idle)
    assert outcome["answer"] == "Done." and outcome["calls"] == []
    assert outcome["usage"][0] >= 100


@only(CHAT)
def test_what_may_pass_is_retried(model):
    failures = [Failure(s, "x", headers=AT_ONCE) for s in (408, 409, 429, 500, 503, 504, 529)]
    failures += [
        Failure(None),
        Failure(502, raw="<html>Bad gateway</html>", headers=AT_ONCE),
        Failure(200, "x", code=502, headers=AT_ONCE),
        Failure(400, "x", headers=AT_ONCE | {"x-should-retry": "true"}),
        Failure(503, headers={"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}),
    ]
    failures.sort(key=lambda failure: failure.status is not None)
    assert talk(model, tries(*failures, "Done."), LLM_RETRIES=20)["answer"] == "Done."
    assert len({json.dumps(request.body) for request in model.requests}) == 1
    assert "HTTP 503" in talk(model, Failure(503, headers=AT_ONCE), LLM_RETRIES=2)["error"]
    assert len(model.requests) == 3


@only("anthropic")
def test_the_servers_wait_is_honoured_within_a_limit(model):
    talk(model, tries(Failure(429, "rate_limit_error", headers={"Retry-After": 2}), "Done."))
    assert model.requests[1].at - model.requests[0].at >= 2
    outcome = talk(model, Failure(429, "rate_limit_error", headers={"Retry-After": 3600}))
    assert "no time to wait 3600 s" in outcome["error"] and len(model.requests) == 1


@pytest.mark.parametrize(
    "model, turn",
    [
        ("anthropic", Failure(429, "rate_limit_error", code="enforced_spend_limit_reached")),
        ("anthropic", Failure(402, "billing_error")),
        ("openai", Failure(429, "insufficient_quota", headers={"x-should-retry": "true"})),
        ("openai", Failure(429, "x", code="project_spend_limit_exceeded")),
        (CHAT, Failure(429, "x", code="credit_balance_exhausted")),
    ],
    indirect=["model"],
)
def test_a_spent_quota_is_met_once_by_all_conversations(model, turn):
    model.script("*", turn)
    outcomes = talk_side_by_side(model, ["a", "b", "c", "d"])
    assert all("out of credit" in outcome["error"] for outcome in outcomes)
    assert len(model.requests) == 1


@only("openai")
def test_what_will_not_pass_is_not_retried(model):
    for words, turn in {
        "out of credit": Reply(ending=Failure(200, code="insufficient_quota")),
        "refused the task": Failure(400, "invalid_request_error", code="cyber_policy"),
        "refused the request (HTTP 400): Bad": Failure(400, "invalid_request_error", "Bad"),
        "HTTP 500": Failure(500, headers={"x-should-retry": "false"}),
        "denied access": Failure(403, "x"),
        "HTTP 307": Failure(307, "x", headers={"Location": f"{model.url}/responses"}),
    }.items():
        assert words in talk(model, turn)["error"] and len(model.requests) == 1


def test_errors_name_the_cause_and_never_the_key(model):
    error = talk(model, LLM_API_KEY="sk-wrong-0123456789")["error"]
    assert "refused the key" in error and "sk-wrong" not in error
    assert "no such model" in talk(model, LLM_MODEL="other")["error"]
    assert KEY not in talk(model, Failure(400, "x", f"You sent {KEY}."))["error"]


def test_overflow_starts_again_from_a_recap(model):
    model.context_tokens = 5000
    big = call("echo", text="0123456789", times=3000)
    outcome = talk(model, lambda request: "Done." if "0123456789" in request.prompt else big)
    assert outcome["answer"] == "Done." and [r.turn for r in model.requests] == [0, 0]
    model.context_tokens = 10
    assert "does not fit" in talk(model)["error"]


@only(CHAT)
def test_failures_of_local_servers(model):
    vllm = json.dumps({"message": "This model's maximum context length is 4096", "code": 400})
    assert "does not fit" in talk(model, Failure(400, raw=vllm))["error"]
    assert "does not fit" in talk(model, Failure(400, "exceed_context_size_error"))["error"]

    talk(model, tries(Failure(500, message="Failed to parse tool call arguments"), "Done."))
    assert [request.body["max_completion_tokens"] for request in model.requests] == [8000, 16000]

    truncated = talk(model, Reply(calls=[ECHO], usage=(4096, 1, 0)), Reply("?", usage=(2050, 1, 0)))
    assert "dropped part of the conversation" in truncated["error"]

    talk(model, LLM_OUTPUT_FIELD="max_tokens")
    assert "unknown fields {'max_tokens'}" in model.malformed.pop()


@only("anthropic")
def test_a_botched_result_is_not_taken_for_none(model):
    botched = call("decide", verdict="maybe", reason="r")
    assert "valid arguments" in talk(model, botched, "Reported.", "As I said.")["error"]
    assert talk(model, botched, "Reported.", call("decide", **YES))["calls"] == [["decide", YES]]


def test_missing_usage_is_estimated(model):
    outcome = talk(model, Reply("Done.", usage=None))
    assert outcome["usage"][0] == pytest.approx(model.requests[0].size / 4, abs=2)


@only("anthropic")
def test_a_turn_ends_at_its_deadline(model):
    outcome = talk(model, Reply(ending="stall"), BUDGET_AGENT_SECONDS=1)
    assert "time ran out" in outcome["error"]


def test_the_others_start_when_the_first_reply_begins(model):
    others_came = threading.Semaphore(0)
    seen = []

    def hold_the_reply_open():
        seen.append(all(others_came.acquire(timeout=PATIENCE / 10) for _ in range(3)))

    def lead(_):
        time.sleep(0.3)
        seen.append(len(model.requests))
        return Reply("Done.", on_begin=hold_the_reply_open)

    model.script("*", tries(lead, lambda _: others_came.release() or "Done."))
    talk_side_by_side(model, ["a", "b", "c", "d"])
    assert seen == [1, True]
    assert len({json.dumps(r.body).partition("# Your role")[0] for r in model.requests}) == 1
    if model.provider == "anthropic":
        shared, role = model.requests[0].history[0]["content"]
        assert "cache_control" in shared and "cache_control" not in role


@only("anthropic", "openai")
def test_effort_and_another_key_header(model):
    header = "x-api-key" if model.provider == "anthropic" else "api-key"
    assert "answer" in talk(model, LLM_EFFORT="High", LLM_KEY_HEADER=header)
    request = model.requests[0]
    assert {"effort": "high"} in request.body.values() and "Authorization" not in request.headers


@pytest.mark.parametrize(
    "name, value",
    [
        ("LLM_PROVIDER", "acme"),
        ("LLM_MODEL", ""),
        ("LLM_API_KEY", ""),
        ("LLM_API_KEY", "two\nlines"),
        ("LLM_URL", "http://model.invalid"),
        ("LLM_PRICE_INPUT", "$3"),
        ("LLM_PRICE_OUTPUT", ""),
        ("BUDGET_AGENT_TURNS", "0"),
    ],
)
def test_a_wrong_setting_is_named(name, value):
    good = {"LLM_PROVIDER": "anthropic", "LLM_URL": "https://model.invalid", "LLM_MODEL": "m"}
    good |= {"LLM_API_KEY": "k", "LLM_PRICE_INPUT": "3", "LLM_PRICE_OUTPUT": "15.0"}
    done = run_driver(good | {name: value})
    assert done.returncode == 2 and f"GLOVEBOX_{name}" in done.stderr
