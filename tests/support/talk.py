"""Conversations with the model stand-in through tests/drivers/llm.c, which needs no VM."""

import json
import subprocess

import pytest
from standins.model import call

from support.product import DRIVERS, PATIENCE

CHAT = "openai-compatible"
PROVIDERS = ["anthropic", "openai", CHAT]
AT_ONCE = {"retry-after-ms": 1}
ECHO = call("echo", text="hi")


def only(*providers):
    return pytest.mark.parametrize("model", providers, indirect=True)


def run_driver(settings, *roles):
    env = {f"GLOVEBOX_{name}": str(value) for name, value in settings.items()}
    command = [DRIVERS / "llm", *roles]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)


def talk_side_by_side(model, roles, **settings):
    done = run_driver(model.settings | settings, *roles)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def talk(model, *turns, role="solo", **settings):
    model.requests.clear()
    model.script(role, *turns)
    return talk_side_by_side(model, [role], **settings)[0]
