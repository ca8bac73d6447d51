"""Where real providers and clouds part from the plain API, against the stand-in, with no VMs."""

import json

import pytest
from standins.model import Failure, Model, Reply, call, tries
from standins.model_rules import AWS, FALLBACK
from support.talk import AT_ONCE, CHAT, ECHO, PROVIDERS, only, run_driver, talk

DONE = Reply("Done.", usage=(50, 5, 0))


@pytest.fixture(params=PROVIDERS)
def model(request):
    with Model(request.param) as model:
        yield model


def limit(message, code="rate_limit_exceeded"):
    return Reply(ending=Failure(200, "tokens", message, code), silent=True)


def models_asked(model):
    return [request.body["model"] for request in model.requests]


def test_a_rate_limit_in_a_stream_outlasts_the_retries_and_costs_nothing(model):
    limited = limit("Rate limit reached. Please try again in 20ms. Visit the docs.")
    outcome = talk(model, tries(*[limited] * 5, DONE), LLM_RETRIES=1)
    assert outcome["answer"] == "Done." and outcome["usage"] == [50, 5, 0]


@only("openai")
def test_a_rate_limit_is_retried_until_its_time_is_spent(model):
    for words, seconds in {
        "Please try again in 6m0s.": 360,
        "Please try again in 1h2m3.5s.": 3724,
        "Please retry after 200 seconds.": 200,
        "Please retry in 199.04s.": 200,
        f"Try again in {2**63}h.": 86400,
    }.items():
        assert f"no time to wait {seconds} s" in talk(model, limit(words))["error"]
    endless = Failure(429, "x", headers={"retry-after-ms": 0})
    assert "no time to wait" in talk(model, endless, LLM_RETRY_SECONDS=1)["error"]
    assert len(model.requests) in (6, 7)


@only(CHAT)
def test_each_wording_of_an_overflow(model):
    for status, message in [
        (429, "Request too large for gpt-6 on tokens per min (TPM): Limit 30000, Requested 45000."),
        (400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        (400, "Input is too long for requested model."),
        (400, "prompt too long; exceeded max context length by 12 tokens"),
        (500, "the input length exceeds the context length"),
    ]:
        failure = Failure(status, raw=json.dumps([{"error": {"message": message}}]))
        assert "does not fit" in talk(model, failure)["error"] and len(model.requests) == 1
    throttled = Failure(429, "x", "Too many tokens, please wait.", headers=AT_ONCE)
    assert talk(model, tries(throttled, DONE))["answer"] == "Done."


@only("openai")
def test_azure_says_why_only_after_it_has_failed(model):
    def failed(ending):
        return Reply(ending=ending, silent=True, bare_failure=True)

    busy = Failure(200, message="Please retry after 1 ms.", code="too_many_requests")
    assert talk(model, tries(failed("eof"), failed(busy), DONE))["usage"] == [50, 5, 0]
    broke = Failure(200, code="insufficient_quota")
    assert "out of credit" in talk(model, failed(broke))["error"]


@only(CHAT)
def test_what_gateways_and_gemini_send_is_retried(model):
    garbled = Reply(stop="function_call_filter: MALFORMED_FUNCTION_CALL")
    turn = tries(limit("Try again in 1ms", code="429"), garbled, Reply(stop="error"), DONE)
    assert talk(model, turn)["answer"] == "Done."


@pytest.mark.parametrize("whole", [False, True])
def test_content_in_parts_is_read_and_sent_back_as_text(whole):
    with Model(CHAT, quirks=["content as parts"]) as model:
        turns = Reply("First this.", [ECHO], whole=whole), Reply("All done.", whole=whole)
        assert talk(model, *turns)["answer"] == "All done."
        assert model.requests[1].history[2]["content"] == "First this."


@only(CHAT)
def test_a_prompt_that_the_server_cuts_is_no_review(model):
    model.tokens_read = 2050
    long_role = "solo " + "int x = f(y);" * 2000
    assert "read only 2050 tokens" in talk(model, DONE.text, role=long_role)["error"]
    packs_well = "solo" + " " * 60_000 + "=" * 60_000
    assert "answer" in talk(model, DONE.text, role=packs_well)


def test_the_fallback_model_takes_over_from_a_recap(model):
    def unless_fallback(setback):
        return lambda request: DONE if request.body["model"] == FALLBACK else setback

    settings = {"LLM_FALLBACK_MODEL": FALLBACK, "LLM_RETRIES": 1}
    work = unless_fallback(call("echo", text="earlier work"))
    for setback, tried in [
        (Reply("No.", stop="refusal"), 1),
        (Failure(400, "invalid_request_error", code="cyber_policy"), 1),
        (Failure(529, "overloaded_error", headers=AT_ONCE), 2),
    ]:
        outcome = talk(model, work, setback, **settings)
        assert outcome["answer"] == "Done." and outcome["used_fallback"]
        assert models_asked(model) == [model.name] * (1 + tried) + [FALLBACK]
        assert "earlier work" in model.requests[-1].prompt

    error = talk(model, Reply(stop="refusal"), **settings)["error"]
    assert "then, with the fallback model" in error and len(model.requests) == 2
    outcome = talk(model, unless_fallback(Failure(402, "billing_error")), **settings)
    assert "out of credit" in outcome["error"] and not outcome["used_fallback"]


@only("anthropic")
def test_more_headers_are_sent_and_never_quoted(model):
    model.needs_headers = {"anthropic-workspace-id": "wrkspc_0123", "anthropic-version": "2023"}
    assert "anthropic-workspace-id is required" in talk(model)["error"]
    for separator in ("; ", "\r\n"):
        headers = f"anthropic-workspace-id:wrkspc_0123{separator}Anthropic-Version: 2023"
        assert "answer" in talk(model, LLM_HEADERS=headers)
    error = talk(model, Failure(400, "x", "Not wrkspc_0123."), LLM_HEADERS=headers)["error"]
    assert "Not ***" in error


@pytest.mark.parametrize(
    "provider, name, setting, marks",
    [
        ("openai", "gpt-5.6-sol", "auto", [1, 1]),
        ("openai", "openai.gpt-6-luna", "auto", [1, 1]),
        ("openai", "gpt-5.4", "auto", [0, 0]),
        ("openai", "our-deployment", "on", [1, 1]),
        (CHAT, "anthropic/claude-sonnet-5.6", "auto", [2, 2]),
        (CHAT, "local", "auto", [0, 0]),
        ("anthropic", "claude", "off", [0, 0]),
    ],
)
def test_the_cache_is_marked_for_models_that_need_it(provider, name, setting, marks):
    with Model(provider) as model:
        model.name = name
        assert talk(model, ECHO, "Done.", LLM_CACHE_MARKS=setting)["answer"] == "Done."
        mark = "prompt_cache_breakpoint" if provider == "openai" else "cache_control"
        assert [json.dumps(request.body).count(mark) for request in model.requests] == marks
        if any(marks):
            first = next(m for m in model.requests[1].history if m["role"] == "user")["content"][0]
            assert first["text"] == "What all are told." and mark in first
            model.takes_marks = False
            assert talk(model, ECHO, "Done.", LLM_CACHE_MARKS=setting)["answer"] == "Done."


@only(CHAT)
def test_the_cache_is_priced_as_providers_price_it(model):
    usage = {"prompt_tokens": 90, "completion_tokens": 1, "cache_creation_input_tokens": 80}
    choice = {"message": {"content": "Done."}, "finish_reason": "stop"}
    reply = Failure(200, raw=json.dumps({"choices": [choice], "usage": usage}))
    outcome = talk(model, reply, LLM_PRICE_INPUT=4, LLM_PRICE_OUTPUT=20)
    assert outcome["prices"] == [0.4, 5] and outcome["cache_writes"] == 80


@only(CHAT)
def test_doctor_takes_two_turns_with_each_model(model, glovebox, tmp_path):
    def verdict(**more):
        settings = model.settings | {"IMAGE_DIR": tmp_path, "LLM_FALLBACK_MODEL": FALLBACK} | more
        lines = glovebox.run("doctor", "--role", "worker", **settings).stdout.splitlines()
        return next(line for line in lines if line.split()[1] == "Model")

    assert verdict().startswith("ok")
    assert models_asked(model) == [model.name] * 2 + [FALLBACK] * 2
    assert "GLOVEBOX_LLM_FALLBACK_MODEL" in verdict(LLM_FALLBACK_MODEL="misspelt")
    model.script("doctor", call("ready"), Failure(400, "x", "Invalid signature"))
    assert "Invalid signature" in verdict()


def test_vertex():
    with Model(cloud="vertex") as model:
        model.name = "claude-sonnet-5-6@20261101"
        assert talk(model, ECHO, DONE)["answer"] == "Done."
        assert "cache_control" in model.requests[1].history[-1]["content"][-1]


def test_bedrock_with_signed_requests():
    def settings(credentials):
        signing = {"LLM_AWS_CREDENTIALS": json.dumps(credentials), "LLM_AWS_REGION": "us-east-1"}
        return signing | {"LLM_API_KEY": ""}

    with Model(cloud="bedrock") as model:
        assert talk(model, ECHO, DONE, **settings(AWS))["answer"] == "Done."
        error = talk(model, **settings(AWS | {"SecretAccessKey": "another-secret"}))["error"]
        assert "signature does not match" in error and "standin-session" not in error


@pytest.mark.parametrize(
    "name, value",
    [
        ("LLM_EFFORT", "none"),
        ("LLM_EFFORT", "Minimal"),
        ("LLM_HEADERS", "hunter22"),
        ("LLM_HEADERS", "A b: hunter22"),
        ("LLM_HEADERS", "A: hunter22\rB: c"),
        ("LLM_HEADERS", "content-length: 1"),
        ("LLM_HEADERS", "A: hunter22;" * 33),
        ("LLM_AWS_CREDENTIALS", "hunter22"),
        ("LLM_AWS_CREDENTIALS", '{"SecretAccessKey": "hunter22"}'),
        ("LLM_AWS_REGION", ""),
        ("LLM_AWS_REGION", "a:b"),
        ("LLM_API_KEY", "hunter22"),
    ],
)
def test_a_wrong_setting_is_named_at_start_up(name, value):
    good = {"LLM_PROVIDER": "anthropic", "LLM_URL": "https://model.invalid", "LLM_MODEL": "m"}
    good |= {"LLM_AWS_CREDENTIALS": json.dumps(AWS), "LLM_AWS_REGION": "us-east-1"}
    assert run_driver(good).returncode == 0
    done = run_driver(good | {name: value})
    assert done.returncode == 2 and f"GLOVEBOX_{name}" in done.stderr
    assert "hunter22" not in done.stderr
