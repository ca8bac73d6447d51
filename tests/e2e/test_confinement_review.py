"""A review's process, seen from inside its confinement, with its real monitor."""

import base64
import json
import subprocess

import pytest
from support.channel import request_review
from support.gateway import Page, Upstream
from support.product import BUILD, GLOVEBOX, PATIENCE, Glovebox

INTRUDER = BUILD / "confined/review_intruder"

FOLDERS = [".", "slots", "gateway/cache", "layers/tools"]
FOLDERS += [f"{kind}/{name}" for kind in ("layers", "base-results") for name in (1, "1-private", 2)]

ANY_REVIEW = {"download what is allowed", "read the config"}
PUBLIC = {"read layers/tools", "read layers/1", "read base-results/1"}
PRIVATE = {"read layers/1-private", "read base-results/1-private"}
BUILDING = {"write layers/tools", "write layers/1", "keep its own layer", "prune the layers"}


@pytest.fixture
def intruder(tmp_path):
    glovebox = Glovebox(tmp_path / "data", INTRUDER)
    for folder in FOLDERS:
        (glovebox.data_dir / folder).mkdir(parents=True, exist_ok=True)
        (glovebox.data_dir / folder / "kept").write_text("sound")
    return glovebox


@pytest.fixture
def server():
    """Stands for GitHub, a registry, the model, and a service of the host's that is for nobody."""
    file = {"type": "file", "encoding": "base64", "content": base64.b64encode(b"{}").decode()}
    with Upstream() as server:
        server.pages = {
            "/allowed/file": b"public",
            "/internal/file": b"private",
            "/api/contents/.github/glovebox.yml?ref=main": json.dumps(file).encode(),
            "/api/contents/other?ref=main": json.dumps(file).encode(),
            "/model/chat/completions": lambda asked: Page(bytes(asked.headers), status=401),
        }
        server.port_text = server.url.rpartition(":")[2]
        yield server


def intrude(intruder, server, **request):
    settings = {
        "REVIEW_LAYER_HOURS": 1,
        "GATEWAY_ALLOW": f"{server.url}/allowed",
        "GATEWAY_PRIVATE": "acme",
        "GATEWAY_PRIVATE_ACME_URL": "https://registry.invalid/acme",
        "GATEWAY_PRIVATE_ACME_TOKEN": "hush-registry",
        "GATEWAY_PRIVATE_ACME_REPOSITORIES": "*",
        "GATEWAY_PRIVATE_ACME_PACKAGES": "*",
        "LLM_PROVIDER": "openai-compatible",
        "LLM_URL": f"{server.url}/model",
        "LLM_MODEL": "the model",
        "LLM_API_KEY": "hush-model-key",
    }
    source = {
        "url": f"{server.url}/repo.git",
        "api_url": f"{server.url}/api",
        "token": "hush-token",
        "submodules": [{"url": f"{server.url}/other.git", "token": "hush-submodule"}],
    }
    usual = {"source": source, "cache_key": "1", "title": server.port_text}
    return request_review(intruder, None, settings, **usual, **request)


@pytest.mark.vm
@pytest.mark.parametrize(
    "request_, possible, results",
    [
        ({"pull": {"number": 7, "fork": True}}, PUBLIC | {"ask the model"}, "1/pull-7"),
        ({"evidence_only": "A merge queue's."}, PRIVATE, None),
        ({"pull": {"number": 7}}, PRIVATE | {"ask the model"}, "1-private/pull-7"),
        ({"kind": "warm", "for_stranger": True}, PUBLIC | BUILDING, None),
    ],
    ids=["fork", "merge queue", "maintainer", "warm"],
)
def test_what_an_intruder_in_a_review_can_do(intruder, server, request_, possible, results):
    report = intrude(intruder, server, **request_)
    assert report["status"] == "completed", report
    assert set(report["notes"]) == ANY_REVIEW | possible | ({"keep a result"} if results else set())

    kept = intruder.data_dir / "base-results"
    assert list(kept.rglob("forged.json")) == ([kept / results / "forged.json"] if results else [])
    sent = {asked.path.split("/")[1]: asked.headers["Authorization"] for asked in server.requests}
    model = {"model": "Bearer hush-model-key"} if "ask the model" in possible else {}
    assert sent == {"allowed": None, "api": "Bearer hush-token"} | model


def test_without_the_confinement_all_of_it_works(intruder, server):
    command = [INTRUDER, "unconfined", intruder.data_dir, server.port_text]
    output = subprocess.check_output(command, text=True, timeout=PATIENCE)
    files = {f"{verb} {folder}" for verb in ("read", "write") for folder in FOLDERS}
    assert set(output.splitlines()) - files == {
        *("see the templates", "see the host's files", "see /proc"),
        *("make a link", "make a set-id file", "make a socket that takes an address"),
        *("make a connection", "make a process", "make a namespace"),
        *("signal a process", "map code", "run a program"),
    }
    assert files <= set(output.splitlines())


def test_a_request_that_is_in_no_table_ends_the_review(intruder, server, capfd):
    assert intrude(intruder, server, text="break the rules", exit_status=4) is None
    assert "the review broke the rules: request 99 is not allowed" in capfd.readouterr().err


def test_a_review_does_not_run_unconfined(tmp_path):
    """The limit is set inside a namespace of the test's own, and holds only there."""
    glovebox = Glovebox(tmp_path / "data", GLOVEBOX)
    forbid = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"'
    prefix = ["unshare", "--map-root-user", "sh", "-c", forbid, "-"]
    source = {"url": "https://host.invalid/repo.git"}
    report = request_review(glovebox, None, {}, source=source, prefix=prefix)
    assert report["status"] == "failed" and report["messages"] == []
    assert report["error"].startswith("the review cannot be confined: cannot create namespaces")
