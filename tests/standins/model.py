"""A stand-in for a hosted model, in each of the three APIs.

It says what a test scripts, and refuses what the real services refuse. So it proves plumbing,
never quality.

    with Model() as model:                    # or Model("openai"), Model("openai-compatible")
        model.script(
            "correctness",
            call("run", command="make test"),                       # one turn
            [finding("sum.sh", 3, "Drops the last number", reproducer="..."), call(...)],
            finish("One fault."),
        )
        model.judge("Drops the last number", "rejected")            # the sceptic, by title
        report = glovebox.review(repo, **model.settings)
        assert "exit status 0" in model.results("correctness")[0]

A role is an agent's name, "sceptic", "answer" (the ask command), "doctor", or "*" for every agent
that has no script. Past the end of its script an agent calls `finish`, the sceptic confirms, a
question gets "Nothing to report.", and the doctor's probe succeeds. Each conversation starts at the
top of its script, so one script serves many reviews.

A turn is text, a call, a list of calls, a Reply, a Failure, tries(...), or a function from the
Request to any of those. Functions run on the server's threads, and may block.
"""

import json
import math
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standins import model_replies, model_rules
from standins.model_replies import Call, Failure, Reply

KEY = "sk-standin-7f3a9c1e5b2d4086"
NAME = "standin-1"

FENCE = re.compile(r'<data-(\w{16}) source="(\w+)">\n(.*?)</data-\1>', re.DOTALL)


def call(tool, **arguments):
    return Call(tool, arguments)


def finding(path, line, title, severity="high", body="It goes wrong.", **more):
    return call(
        "report_finding", path=path, line=line, severity=severity, title=title, body=body, **more
    )


def finish(summary="Nothing to report."):
    return call("finish", summary=summary)


def verdict(word, reason="I checked it."):
    return call("judge_finding", verdict=word, reason=reason)


def tries(*turns):
    """One turn that goes differently each time it is asked for. The last way repeats."""
    left = list(turns)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


@dataclass
class Request:
    provider: str
    body: dict
    headers: dict
    size: int
    tokens_read: float = math.inf
    at: float = field(default_factory=time.monotonic)

    @property
    def history(self):
        return self.body["input" if self.provider == "openai" else "messages"]

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body["tools"]]

    @property
    def prompt(self):
        """The text of the user's messages, up to the model's first turn."""
        texts = []
        for message in self.history:
            if message.get("role") not in ("system", "user"):
                break
            if message["role"] == "user":
                content = message["content"]
                texts += [content] if isinstance(content, str) else [b["text"] for b in content]
        return "\n".join(texts)

    def data(self, source):
        """All that the prompt fences as data from this source."""
        return "".join(text for _, name, text in FENCE.findall(self.prompt) if name == source)

    @property
    def unfenced(self):
        return FENCE.sub("", self.prompt)

    @property
    def role(self):
        named = re.search(r"^# Your role: (\S+)$", self.unfenced, re.MULTILINE)
        return named and named[1]

    @property
    def title(self):
        """Of the finding before the sceptic."""
        return self.titles[0] if self.titles else ""

    @property
    def titles(self):
        claims = [text for _, name, text in FENCE.findall(self.prompt) if name == "finding"]
        return [claim.partition("\n")[0].removeprefix("Title: ") for claim in claims]

    @property
    def turn(self):
        """How many turns the model has had."""
        if self.provider == "openai":
            return sum(item.get("type") == "reasoning" for item in self.history)
        return sum(message["role"] == "assistant" for message in self.history)

    @property
    def results(self):
        """The text of every tool result so far."""
        if self.provider == "openai":
            return [item["output"] for item in self.history if "output" in item]
        if self.provider == "openai-compatible":
            contents = [m["content"] for m in self.history if m["role"] == "tool"]
            return [text if isinstance(text, str) else text[0]["text"] for text in contents]
        blocks = [b for m in self.history if isinstance(m["content"], list) for b in m["content"]]
        return [block["content"] for block in blocks if block["type"] == "tool_result"]


class Model:
    """`requests` holds all that it accepted. Leaving the `with` fails if it refused any as
    malformed; those are in `malformed`. `quirks` are from model_replies.QUIRKS. `cloud` is
    "bedrock" or "vertex". It also serves the model model_rules.FALLBACK."""

    def __init__(self, provider="anthropic", context_tokens=1_000_000, quirks=(), cloud=None):
        assert set(quirks) <= model_replies.QUIRKS
        self.name = NAME
        self.key = KEY
        self.cloud = cloud
        self.needs_headers = {}
        self.takes_marks = True
        self.tokens_read = math.inf  # Ollama drops the rest of a prompt, without a word.
        self.provider = provider
        self.context_tokens = context_tokens
        self.quirks = set(quirks)
        self.requests = []
        self.malformed = []
        self.closing = threading.Event()
        self._scripts = {}
        self._verdicts = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.model = self
        origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = origin if provider == "anthropic" else f"{origin}/v1"
        if cloud == "vertex":
            self.url += model_rules.VERTEX
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self.close()
        assert kind or not self.malformed, self.malformed

    @property
    def settings(self):
        """For glovebox, without their prefix."""
        return {
            "LLM_PROVIDER": self.provider,
            "LLM_URL": self.url,
            "LLM_MODEL": self.name,
            "LLM_API_KEY": self.key,
        }

    def script(self, role, *turns):
        self._scripts[role] = turns

    def judge(self, title, *turns):
        """Scripts the sceptic for one finding. "confirmed" and "rejected" stand for those calls."""
        words = ("confirmed", "rejected")
        self._verdicts[title] = [verdict(turn) if turn in words else turn for turn in turns]

    def asked(self, role):
        return [request for request in self.requests if request.role == role]

    def results(self, role):
        """The tool results in that role's latest request."""
        return self.asked(role)[-1].results

    def judge_several(self, request):
        """A script of more than one verdict names no finding, and so is asked about it alone."""
        numbers = re.findall(r"^## Finding (\d+)$", request.unfenced, re.MULTILINE)
        calls = []
        for number, title in zip(numbers, request.titles, strict=True):
            script = self._verdicts.get(title, self._scripts.get("sceptic"))
            turn, *more = script or [verdict("confirmed")]
            while callable(turn):
                turn = turn(request)
            if more or not isinstance(turn, Call) or turn.name != "judge_finding":
                continue
            calls.append(call(turn.name, finding=int(number), **turn.arguments))
        if len(calls) < len(numbers):
            calls.append(verdict("rejected", "It is not said of which."))
        return Reply(calls=calls)

    def next_turn(self, request):
        if len(request.titles) > 1:
            return self.judge_several(request)
        if "judge_finding" in request.tools:
            script = self._verdicts.get(request.title, self._scripts.get("sceptic", ()))
            turn = verdict("confirmed")
        elif request.tools == ["ready"]:
            script = self._scripts.get("doctor", ())
            turn = call("ready")
        else:
            script = self._scripts.get(request.role, self._scripts.get("*", ()))
            turn = finish() if "finish" in request.tools else "Nothing to report."
        if request.turn < len(script):
            turn = script[request.turn]
        while callable(turn):
            turn = turn(request)
        if isinstance(turn, str):
            return Reply(text=turn)
        if isinstance(turn, Call | list):
            return Reply(calls=turn if isinstance(turn, list) else [turn])
        return turn


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            pass  # A client may hang up, and may be killed.

    def do_POST(self):
        model = self.server.model
        length = int(self.headers["Content-Length"])
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionAbortedError
        try:
            body = model_rules.admit(model, self.path, self.headers, raw)
        except model_rules.Refused as refused:
            if refused.failure.status == 400 and not refused.is_expected:
                model.malformed.append(refused.failure.message)
            return self.send_failure(refused.failure)
        request = Request(model.provider, body, dict(self.headers), len(raw), model.tokens_read)
        model.requests.append(request)
        turn = model.next_turn(request)
        if isinstance(turn, Failure):
            return self.send_failure(turn)
        if turn.whole or not body.get("stream"):
            document = model_replies.document(request, turn, model.quirks)
            return self.send_whole(200, {}, json.dumps(document))
        self.send_stream(turn, model_replies.frames(request, turn, model.quirks))

    def send_whole(self, status, headers, text):
        data = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if text[:1] == "<" else "application/json")
        self.send_header("Content-Length", str(len(data)))
        for name, value in {"request-id": "req_standin", **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def send_failure(self, failure):
        if failure.status is None:
            raise ConnectionAbortedError
        text = failure.raw or json.dumps(failure.document(self.server.model.provider))
        self.send_whole(failure.status, failure.headers, text)

    def send_chunk(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def send_stream(self, reply, frames):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for index, frame in enumerate(frames):
            step = reply.split or len(frame)
            for start in range(0, len(frame), step):
                self.send_chunk(frame[start : start + step])
            if index == 0 and reply.on_begin:
                reply.on_begin()
        if reply.ending == "stall":
            self.server.model.closing.wait()
        if reply.ending in ("stall", "hang up"):
            raise ConnectionAbortedError
        self.send_chunk(b"")
