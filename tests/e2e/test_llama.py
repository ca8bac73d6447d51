"""A whole review against a real llama.cpp server. It proves the wire format, not quality.

TEST_LLAMA_SERVER is the program and TEST_LLAMA_MODEL a GGUF chat model, however small.
"""

import os
import socket
import subprocess
import urllib.request

import pytest
from support.product import PATIENCE, wait_for
from support.repos import changed_repo

SERVER = os.environ.get("TEST_LLAMA_SERVER")
MODEL = os.environ.get("TEST_LLAMA_MODEL")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.vm,
    pytest.mark.skipif(not (SERVER and MODEL), reason="needs TEST_LLAMA_SERVER and _MODEL"),
]

# A small model's own template knows no tools. With this one, the server offers them.
TEMPLATE = """\
{%- if tools %}<|im_start|>system
Tools: {{ tools | tojson }}
Call one with <tool_call>{"name": NAME, "arguments": OBJECT}</tool_call><|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


def is_healthy(url):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).status == 200
    except OSError:
        return False


@pytest.fixture
def llama(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    (tmp_path / "template").write_text(TEMPLATE)
    command = [SERVER, "-m", MODEL, "--jinja", "--chat-template-file", tmp_path / "template"]
    command += "-c 8192 -np 1 -t 1 --seed 1 --alias local --api-key test --offline".split()
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with open(tmp_path / "llama.log", "w") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        url = f"http://127.0.0.1:{port}"
        wait_for(lambda: server.poll() is not None or is_healthy(f"{url}/health"), "llama-server")
        assert server.poll() is None, (tmp_path / "llama.log").read_text()
        yield f"{url}/v1"
    finally:
        server.kill()
        server.wait()


def test_a_review_with_a_local_model(glovebox, llama, tmp_path):
    config = "agents: [correctness, bloat]\nchecks: {test: '[ $(sh add.sh 2 3) = 5 ]'}\n"
    repo = changed_repo(
        tmp_path / "repo",
        {"add.sh": "echo $(($1 + $2))\n", ".github/glovebox.yml": config},
        {"add.sh": "echo $(($1 - $2))\n", "spare.sh": "true\n"},
    )
    report = glovebox.review(
        repo,
        LLM_PROVIDER="openai-compatible",
        LLM_URL=llama,
        LLM_MODEL="local",
        LLM_API_KEY="test",
        LLM_CONTEXT_TOKENS=8192,
        LLM_OUTPUT_TOKENS=20,
        LLM_CONCURRENCY=1,
        LLM_IDLE_SECONDS=PATIENCE,
        BUDGET_AGENT_TURNS=2,
    )

    assert report["checks"][0]["verdict"] == "broken"
    assert report["usage"]["output_tokens"] > 0
    assert report["usage"]["cached_tokens"] > 1000
    # A small model may ramble or stumble. The server must never misunderstand us, or we it.
    excusable = ("budget of 2 turns", "cut off at the output cap", "no usable reply")
    for agent in report["agents"]:
        assert agent["input_tokens"] > 1000
        assert agent["status"] == "completed" or any(e in agent["error"] for e in excusable), agent
