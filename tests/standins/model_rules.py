"""What the hosted APIs refuse. In places this is stricter than they are."""

import hashlib
import hmac
import json
import re

from standins.model_replies import REASONING, Failure, prefix_signature, sign

PATHS = {
    "anthropic": "/v1/messages",
    "openai": "/v1/responses",
    "openai-compatible": "/v1/chat/completions",
}

FALLBACK = "standin-fallback"
VERTEX = "/v1/projects/p/locations/global/publishers/anthropic"
AWS = {
    "Version": 1,
    "AccessKeyId": "STANDINKEYID",
    "SecretAccessKey": "standin/secret+9c1e5b2d",
    "SessionToken": "standin-session-" + "7f3a" * 150,
}


class Refused(Exception):
    def __init__(self, failure, is_expected=False):
        self.failure = failure
        self.is_expected = is_expected


def need(condition, message):
    if not condition:
        raise Refused(Failure(400, "invalid_request_error", message))


def need_fields(value, required, optional=""):
    missing = set(required.split()) - set(value)
    unknown = set(value) - set(required.split()) - set(optional.split())
    need(not missing and not unknown, f"missing fields {missing}, unknown fields {unknown}")


def need_tool(name, schema):
    need(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name), "bad tool name")
    need(schema["type"] == "object", "a tool's schema must be an object")


def need_answers(pending, answered):
    need(pending == answered, f"the calls {pending} got the results {answered}")


def blocks_of(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def check_anthropic_block(body, index, block):
    if block["type"] == "text":
        need(block["text"].strip(), "text content blocks must be non-empty")
    elif block["type"] == "thinking":
        signature = prefix_signature(body, body["messages"][:index])
        need(block["signature"] == signature, "thinking is bound to a different conversation")
        need(block["thinking"] == "", "thinking was edited")
    elif block["type"] == "tool_use":
        need_fields(block, "type id name input")
        need(isinstance(block["input"], dict), "input must be an object")
    else:
        need_fields(block, "type tool_use_id content", "is_error cache_control")


def check_anthropic(body, headers, _):
    need(headers.get("anthropic-version"), "anthropic-version is required")
    need_fields(
        body, "model max_tokens messages", "stream system tools cache_control output_config"
    )
    need(0 < body["max_tokens"] <= 128_000, "max_tokens is out of range")
    effort = body.get("output_config", {}).get("effort", "high")
    need(effort in ("low", "medium", "high", "xhigh", "max"), "unknown effort")
    for tool in body.get("tools", []):
        need_fields(tool, "name input_schema", "description cache_control")
        need_tool(tool["name"], tool["input_schema"])
    messages = body["messages"]
    marked = [body, *body.get("tools", []), *(b for m in messages for b in blocks_of(m))]
    need(sum("cache_control" in part for part in marked) <= 4, "too many cache marks")
    pending = []
    for index, message in enumerate(messages):
        need_fields(message, "role content")
        blocks = blocks_of(message)
        need(blocks, "messages must have content")
        for block in blocks:
            check_anthropic_block(body, index, block)
        results = [block for block in blocks if block["type"] == "tool_result"]
        need(blocks[: len(results)] == results, "results must come before text")
        need_answers(pending, [result["tool_use_id"] for result in results])
        pending = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if message["role"] != "user":
            need(message["role"] == "assistant", "unknown role")
            need(blocks[0]["type"] == "thinking", "a thinking block was dropped")
    need_answers(pending, [])


def check_parts(parts, kind, mark):
    marks = {
        "cache_control": {"type": "ephemeral"},
        "prompt_cache_breakpoint": {"mode": "explicit"},
    }
    for part in parts:
        need_fields(part, "type text", mark)
        need(part["type"] == kind, f"a part must be {kind}")
        need(part.get(mark, marks[mark]) == marks[mark], "bad mark")


def check_responses(body, *_):
    optional = "instructions stream max_output_tokens reasoning include tools prompt_cache_key"
    need_fields(body, "model input store", optional)
    need(body["store"] is False, "store must be false")
    need(len(body.get("prompt_cache_key", "")) <= 64, "prompt_cache_key is too long")
    for tool in body.get("tools", []):
        need_fields(tool, "type name parameters strict", "description")
        schema = tool["parameters"]
        need_tool(tool["name"], schema)
        if tool["strict"]:
            need(schema.get("additionalProperties") is False, "strict needs a closed schema")
            need(set(schema["required"]) == set(schema["properties"]), "strict requires all")
    pending, answered, reasoned = [], [], False
    for index, item in enumerate(body["input"]):
        kind = item.get("type", "message")
        if kind == "function_call_output":
            need_fields(item, "type call_id output")
            answered.append(item["call_id"])
            reasoned = False
        elif kind == "reasoning" or item.get("role") == "user":
            need_answers(pending, answered)
            reasoned = kind == "reasoning"
            if not reasoned and isinstance(item["content"], list):
                check_parts(item["content"], "input_text", "prompt_cache_breakpoint")
            signature = prefix_signature(body, body["input"][:index])
            need(not reasoned or item["encrypted_content"] == signature, "reasoning was changed")
        else:
            need(reasoned, "an item came without its reasoning item")
            need(kind == "function_call" or "phase" in item, "a message lost its phase")
            pending += [item["call_id"]] if kind == "function_call" else []
    need_answers(pending, answered)


def check_chat_call(call, seen, quirks):
    need_fields(call, "id type function", "extra_content")
    need(call["id"] and call["id"] not in seen, "a call's id is empty or used twice")
    need(isinstance(call["function"]["arguments"], str), "arguments must be a string")
    need(isinstance(json.loads(call["function"]["arguments"]), dict), "arguments must parse")
    if "signed calls" in quirks:
        signature = {"signature": sign(call["function"]["name"])}
        need(call.get("extra_content") == signature, "a call lost its signature")


def check_chat(body, _, quirks):
    optional = "stream stream_options tools max_completion_tokens reasoning_effort"
    need_fields(body, "model messages", optional)
    need(body.get("reasoning_effort", "none") == "none" or "tools" not in body, "use Responses")
    for tool in body.get("tools", []):
        need_fields(tool, "type function")
        need_tool(tool["function"]["name"], tool["function"]["parameters"])
    lists = [m["content"] for m in body["messages"] if isinstance(m["content"], list)]
    parts = [part for content in lists for part in content]
    check_parts(parts, "text", "cache_control")
    need(sum("cache_control" in part for part in parts) <= 4, "too many cache marks")
    pending, answered = [], []
    for message in body["messages"]:
        if message["role"] == "tool":
            need_fields(message, "role tool_call_id content")
            answered.append(message["tool_call_id"])
            continue
        need_answers(pending, answered)
        need(message["content"] or message.get("tool_calls"), "a message is empty")
        if message["role"] == "assistant":
            need(message.get("reasoning_content") == "Let me see.", "reasoning was not sent back")
            if "reasoning in pieces" in quirks:
                need(message.get("reasoning_details") == REASONING, "Invalid signature in thinking")
        for call in message.get("tool_calls", []):
            check_chat_call(call, pending, quirks)
            pending.append(call["id"])
    need_answers(pending, answered)


CHECKS = {"anthropic": check_anthropic, "openai": check_responses, "openai-compatible": check_chat}


def overflow(provider):
    if provider == "anthropic":
        return Failure(400, "invalid_request_error", "prompt is too long")
    return Failure(400, "invalid_request_error", "Too long.", "context_length_exceeded")


def check_aws_signature(path, headers, raw):
    """Signature Version 4, for Bedrock in us-east-1."""
    form = r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)"
    given = re.fullmatch(form, headers.get("Authorization", ""))
    if not given:
        raise Refused(Failure(403, raw='{"message": "Missing Authentication Token"}'))
    key_id, scope, signed, signature = given.groups()
    names, time = signed.split(";"), headers["X-Amz-Date"]
    lines = "".join(f"{name}:{headers.get(name)}\n" for name in names)
    request = "\n".join(["POST", path, "", lines, signed, hashlib.sha256(raw).hexdigest()])
    text = ["AWS4-HMAC-SHA256", time, scope, hashlib.sha256(request.encode()).hexdigest()]
    key = b"AWS4" + AWS["SecretAccessKey"].encode()
    for step in (time[:8], "us-east-1", "bedrock", "aws4_request", "\n".join(text)):
        key = hmac.digest(key, step.encode(), "sha256")
    token = headers.get("x-amz-security-token")
    if (key_id, token, signature) != (AWS["AccessKeyId"], AWS["SessionToken"], key.hex()):
        message = f"The signature does not match. The canonical string was '{request}'"
        raise Refused(Failure(403, raw=json.dumps({"message": message})))


def check_key(model, headers):
    other = headers.get("x-api-key" if model.provider == "anthropic" else "api-key")
    given = other or headers.get("Authorization", "").removeprefix("Bearer ")
    if given != model.key:
        raise Refused(Failure(401, "authentication_error", f"Incorrect API key: {given[:12]}***"))


def from_vertex(body, name):
    """The same request as Anthropic's own API takes it."""
    need(body.pop("anthropic_version") == "vertex-2023-10-16", "anthropic_version is wrong")
    need(not {"model", "cache_control"} & set(body), "Extra inputs are not permitted")
    return body | {"model": name}


def check_marks(model, body):
    for mark in ("prompt_cache_breakpoint", "cache_control"):
        if not model.takes_marks and f'"{mark}":' in json.dumps(body):
            message = f"{mark} is not supported on this model"
            raise Refused(Failure(400, "invalid_request_error", message), is_expected=True)


def admit(model, path, headers, raw):
    """The request's body, unless this raises Refused."""
    vertex = model.cloud == "vertex" and re.fullmatch(
        f"{VERTEX}/models/(.+):streamRawPredict", path
    )
    if not vertex and (model.cloud == "vertex" or path != PATHS[model.provider]):
        raise Refused(Failure(404, "not_found_error", "No such route."))
    if model.cloud == "bedrock":
        check_aws_signature(path, headers, raw)
    else:
        check_key(model, headers)
    for name, value in model.needs_headers.items():
        if headers.get_all(name) != [value]:
            message = f"{name} is required"
            raise Refused(Failure(400, "invalid_request_error", message), is_expected=True)
    if len(raw) > 32_000_000:
        raise Refused(Failure(413, "request_too_large", "Too large."))
    need(headers.get("Content-Type") == "application/json", "the body must be JSON")
    try:
        body = json.loads(raw.decode())
        body = from_vertex(body, vertex[1]) if vertex else body
        CHECKS[model.provider](body, headers, model.quirks)
    except (ValueError, KeyError, TypeError) as flaw:
        need(False, f"malformed request: {flaw!r}")
    if body["model"] not in (model.name, FALLBACK):
        raise Refused(Failure(404, "not_found_error", f"model: {body['model']}"))
    check_marks(model, body)
    if len(raw) // 4 > model.context_tokens:
        raise Refused(overflow(model.provider), is_expected=True)
    return body
