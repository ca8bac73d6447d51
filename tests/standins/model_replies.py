"""What the model stand-in can say, and how each API puts it."""

import hashlib
import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field

# Habits of servers that imitate Chat Completions.
QUIRKS = {
    "no index",
    "index always 0",
    "no id",
    "same id",
    "arguments as object",
    "stop with calls",
    "signed calls",
    "empty first chunk",
    "reasoning in pieces",
    "content as parts",
}

STOPS = {
    "anthropic": {"done": "end_turn", "calls": "tool_use", "cut": "max_tokens"},
    "openai": {"cut": "max_output_tokens", "refusal": "content_filter"},
    "openai-compatible": {
        "done": "stop",
        "calls": "tool_calls",
        "cut": "length",
        "refusal": "content_filter",
    },
}


@dataclass
class Call:
    name: str
    arguments: dict | str  # Text is sent as it is, broken or not.

    @property
    def text(self):
        is_text = isinstance(self.arguments, str)
        return self.arguments if is_text else json.dumps(self.arguments, ensure_ascii=False)


@dataclass
class Failure:
    """An error. A status of None drops the connection, and `raw` replaces the body."""

    status: int | None
    type: str = "api_error"
    message: str = "Something went wrong."
    code: str | int | None = None
    headers: dict = field(default_factory=dict)
    raw: str | None = None

    def document(self, provider):
        error = {"type": self.type, "message": self.message}
        if provider != "anthropic":
            return {"error": error | {"param": None, "code": self.code}}
        details = {"details": {"error_code": self.code}} if self.code else {}
        return {"type": "error", "error": error | details, "request_id": "req_standin"}


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    stop: str | None = None  # "cut", "refusal", or the API's own word
    usage: tuple | None = ()  # (input, output, cached); by size if empty; None sends none
    whole: bool = False  # one JSON document, though a stream was asked for
    split: int = 0  # bytes in each write
    noisy: bool = False  # CRLF, comments, pings and unknown events
    ending: str | Failure | None = None  # "hang up", "stall" or "eof" in place of the last events
    on_begin: Callable | None = None  # called after the first event
    silent: bool = False  # the ending comes before any output
    bare_failure: bool = False  # Azure: `response.failed` with no error, before the ending


# What OpenRouter must get back, whole.
REASONING = [
    {"type": "reasoning.text", "index": 0, "text": "Let me see.", "signature": "first"},
    {"type": "reasoning.text", "index": 0, "text": "And again.", "signature": "second"},
    {"type": "reasoning.encrypted", "index": 1, "data": "one"},
    {"type": "reasoning.encrypted", "index": 1, "data": "two"},
]


def sign(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def unmarked(value):
    if isinstance(value, list):
        return [unmarked(item) for item in value]
    if isinstance(value, dict):
        return {key: unmarked(item) for key, item in value.items() if key != "cache_control"}
    return value


def prefix_signature(body, history):
    """Binds a piece of reasoning to its model, and to all that came before it."""
    before = [body.get(key) for key in ("model", "system", "instructions", "tools")]
    return sign(*before, unmarked(history))


def new_id(prefix):
    return f"{prefix}_{secrets.token_hex(8)}"


def pieces(text):
    step = max(len(text) // 3, 1)
    return [text[start : start + step] for start in range(0, len(text), step)]


def counts(request, reply):
    return reply.usage or (min(request.size // 4, request.tokens_read), 20, 0)


def stop_word(request, reply):
    stop = reply.stop or ("calls" if reply.calls else "done")
    return STOPS[request.provider].get(stop, stop)


def anthropic_document(request, reply, _):
    signature = prefix_signature(request.body, request.history)
    content = [{"type": "thinking", "thinking": "", "signature": signature}]
    content += [{"type": "text", "text": reply.text}]
    content += [
        {"type": "tool_use", "id": new_id("toolu"), "name": call.name, "input": call.arguments}
        for call in reply.calls
    ]
    total, output, cached = counts(request, reply)
    usage = {
        "input_tokens": total - cached,
        "cache_creation_input_tokens": None,
        "cache_read_input_tokens": cached or None,
        "output_tokens": output,
    }
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": stop_word(request, reply),
        "stop_details": {"category": "cyber"} if reply.stop == "refusal" else None,
        "usage": None if reply.usage is None else usage,
    }


def anthropic_events(message, reply, _):
    usage = message["usage"]
    start = {"content": [], "stop_reason": None, "usage": usage and usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | start}
    calls = iter(reply.calls)
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            empty, kind, key = {"input": {}}, "input_json_delta", "partial_json"
            text = next(calls).text
        else:
            key = "signature" if block["type"] == "thinking" else "text"
            empty, kind, text = {key: ""}, f"{key}_delta", block[key]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for piece in pieces(text):
            delta = {"type": kind, key: piece}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    delta = {key: message[key] for key in ("stop_reason", "stop_details")}
    totals = usage and usage | {"cache_read_input_tokens": None}
    yield {"type": "message_delta", "delta": delta, "usage": totals}
    yield {"type": "message_stop"}


def responses_document(request, reply, _):
    secret = prefix_signature(request.body, request.history)
    output = [{"type": "reasoning", "id": new_id("rs"), "summary": [], "encrypted_content": secret}]
    if reply.text:
        part = {"type": "output_text", "text": reply.text}
        output += [{"type": "message", "role": "assistant", "phase": "final", "content": [part]}]
    for call in reply.calls:
        ids = {"id": new_id("fc"), "call_id": new_id("call")}
        output += [{"type": "function_call", "name": call.name, "arguments": call.text} | ids]
    total, written, cached = counts(request, reply)
    usage = {
        "input_tokens": total,
        "input_tokens_details": {"cached_tokens": cached},
        "output_tokens": written,
    }
    return {
        "status": "incomplete" if reply.stop else "completed",
        "incomplete_details": reply.stop and {"reason": stop_word(request, reply)},
        "error": None,
        "output": output,
        "usage": None if reply.usage is None else usage,
    }


def responses_events(response, *_):
    early = response | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": early}
    for index, item in enumerate(response["output"]):
        at = {"output_index": index}
        partial = {key: "" for key in ("arguments", "encrypted_content") if key in item}
        yield {"type": "response.output_item.added", "item": item | partial} | at
        for piece in pieces(item.get("arguments", "")):
            yield {"type": "response.function_call_arguments.delta", "delta": piece} | at
        yield {"type": "response.output_item.done", "item": item} | at
    yield {"type": f"response.{response['status']}", "response": response}


def chat_call(call, quirks):
    arguments = call.arguments if "arguments as object" in quirks else call.text
    made = {"type": "function", "function": {"name": call.name, "arguments": arguments}}
    if "no id" not in quirks:
        made["id"] = "call_0" if "same id" in quirks else new_id("call")
    if "signed calls" in quirks:
        made["extra_content"] = {"signature": sign(call.name)}
    return made


def chat_document(request, reply, quirks):
    message = {
        "role": "assistant",
        "content": reply.text or None,
        "reasoning_content": "Let me see.",
    }
    if "reasoning in pieces" in quirks:
        message["reasoning_details"] = REASONING
    if "content as parts" in quirks:
        thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
        message["content"] = [thought, *({"type": "text", "text": p} for p in pieces(reply.text))]
    if reply.calls:
        message["tool_calls"] = [chat_call(call, quirks) for call in reply.calls]
    reason = "stop" if "stop with calls" in quirks else stop_word(request, reply)
    total, output, cached = counts(request, reply)
    usage = {
        "prompt_tokens": total,
        "prompt_tokens_details": {"cached_tokens": cached},
        "completion_tokens": output,
    }
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": None if reply.usage is None else usage,
    }


def chat_events(completion, _, quirks):
    def chunk(delta, reason=None):
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}], "usage": None}

    choice = completion["choices"][0]
    if "empty first chunk" in quirks:
        yield {"choices": [], "prompt_filter_results": []}
    yield chunk({"role": "assistant", "content": None})
    for block in choice["message"].get("reasoning_details", []):
        for piece in pieces(block.get("text", "")):
            yield chunk({"reasoning_details": [block | {"text": piece, "signature": None}]})
        yield chunk({"reasoning_details": [{k: v for k, v in block.items() if k != "text"}]})
    for key in ("reasoning_content", "content"):
        for piece in pieces(choice["message"][key] or ""):
            yield chunk({key: piece})
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        at = {} if "no index" in quirks else {"index": 0 if "index always 0" in quirks else index}
        if "arguments as object" in quirks:
            yield chunk({"tool_calls": [call | at]})
            continue
        function = call["function"]
        yield chunk({"tool_calls": [call | at | {"function": function | {"arguments": ""}}]})
        for piece in pieces(function["arguments"]):
            yield chunk({"tool_calls": [at | {"function": {"arguments": piece}}]})
    yield chunk({}, choice["finish_reason"])
    if completion["usage"]:
        yield {"choices": [], "usage": completion["usage"]}
    yield "[DONE]"


APIS = {
    "anthropic": (anthropic_document, anthropic_events),
    "openai": (responses_document, responses_events),
    "openai-compatible": (chat_document, chat_events),
}


def document(request, reply, quirks):
    return APIS[request.provider][0](request, reply, quirks)


def frame(event, noisy):
    if isinstance(event, str):
        text = f"data: {event}\n\n"
    else:
        name = f"event: {event['type']}\n" if "type" in event else ""
        lines = json.dumps(event, ensure_ascii=False, indent=0 if noisy else None).split("\n")
        text = name + "".join(f"data: {line}\n" for line in lines) + "\n"
    if noisy:
        noise = ': comment\n\nevent: ping\ndata: {"type":"ping"}\n\nevent: new\ndata: what\n\n'
        text = (noise + text).replace("\n", "\r\n")
    return text.encode()


def frames(request, reply, quirks):
    events = list(APIS[request.provider][1](document(request, reply, quirks), reply, quirks))
    if reply.ending:
        events = events[:1] if reply.silent else events[:-1]
    if reply.bare_failure:
        events.append({"type": "response.failed", "response": {"status": "failed", "error": None}})
    if isinstance(reply.ending, Failure):
        error = reply.ending.document(request.provider)
        events.append(error["error"] | {"type": "error"} if request.provider == "openai" else error)
    return [frame(event, reply.noisy) for event in events]
