"""`glovebox runs`, over records that are put straight into its database."""

import json
import os
import re
import shlex
import shutil
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import reports
from support.pages import Page, browse, markup
from support.serving import Server, lone_app

RUN = "5f3a9c01d2e47b68"
HEAD, BASE = "c0ffee12" * 5, "ba5eba11" * 5
FAILURE = "test_total ... FAILED\nexpected 1050, got 1049\n"


def vm(id, purpose, start, end):
    return {"id": id, "purpose": purpose, "start_ms": start, "end_ms": end}


def command(vm, text, start, duration, exit_code=0, output=""):
    times = {"start_ms": start, "duration_ms": duration}
    return {"vm": vm, "command": text, "exit_code": exit_code, "output": output} | times


REQUEST = {
    "source": {"url": "https://github.invalid/acme/shop.git"},
    "base_tip": BASE,
    "head": HEAD,
    "pull": {"title": "Round totals once"},
}
REPORT = {
    "status": "completed",
    "base": BASE,
    "head": HEAD,
    "duration_ms": 64000,
    "model": "some-model",
    "usage": {"input_tokens": 48210, "output_tokens": 1302, "cached_tokens": 30000},
    "notes": ["The submodule vendor/kit was not fetched."],
    "answer": "It rounds down.",
    "checks": [
        {
            "name": "test",
            "command": "make test",
            "verdict": "broken",
            "summary": "fails 3 of 3; passes on base",
            "head": {"output": FAILURE},
            "base": {"output": "ok\n"},
            "tests": {"broken": ["test_total"]},
        }
    ],
    "findings": [
        {
            "agent": "correctness",
            "path": "src/total.c",
            "line": 12,
            "severity": "high",
            "proof": "regression",
            "title": "Half a cent is lost",
            "body": "The division truncates.",
            "reproducer": "./total 10.495 | grep -qx 1050",
            "reproducer_head": {"exit_code": 1, "output": "1049"},
            "suggestion": "return (mills + 5) / 10;",
            "fix_verified": True,
        }
    ],
    "new_tests": {"summary": "The new tests fail on base."},
    "dropped": [
        {
            "agent": "security",
            "path": "src/cart.c",
            "title": "The index can overflow",
            "reason": "refuted",
            "detail": "Its reproducer passes on head.",
        }
    ],
    "refused_egress": [{"host": "collector.invalid", "on_base_too": False}],
    "agents": [
        {
            "name": "correctness",
            "status": "completed",
            "input_tokens": 48210,
            "output_tokens": 1302,
            "steps": [
                {"tool": "search", "arguments": {"pattern": "mills"}, "result": "2 hits"},
                {"tool": "run", "arguments": {"command": 'make\n./total "10.495"'}, "result": "0"},
            ],
            "steps_left_out": 7,
        }
    ],
    "vms": [
        vm("a1", "prepare:head", 1000, 22000),
        vm("b2", "check:test", 22500, 35000),
        vm("c3", "agent:correctness", 35500, 63000),
    ],
    "commands": [
        command("a1", "npm ci", 1500, 19000, output="added 212 packages\n"),
        command("b2", "make test", 23000, 11000, 1, FAILURE),
        command("c3", "make\n./total 10.495", 50000, 400, output="1049\n"),
    ],
}
REQUEST = reports.complete(REQUEST, reports.REQUEST)
REPORT = reports.complete(REPORT, reports.REPORT)

# These take only our own words, and a record that has others is not shown at all.
ENUMS = {"kind", "status", "verdict", "severity", "proof", "reason"}


def hostile(value, text):
    """The same shape, with `text` after every string."""
    if isinstance(value, dict):
        return {key: item if key in ENUMS else hostile(item, text) for key, item in value.items()}
    if isinstance(value, list):
        return [hostile(item, text) for item in value]
    return value + text if isinstance(value, str) else value


@pytest.fixture
def record(glovebox, tmp_path):
    with lone_app(tmp_path) as app, Server(glovebox, "worker", **app):
        pass  # It has made the tables.

    def add(id=RUN, report=REPORT, request=REQUEST, **columns):
        row = {
            "id": id,
            "kind": "review",
            "state": "completed",
            "installation_id": 1,
            "repository_id": 2,
            "repository": "acme/shop",
            "pull_number": 41,
            "head": HEAD,
            "delivery": "72d3162e-cc78-11e3-81ab-4c9367dc0958",
            "created_ms": 1767225600000,
            "started_ms": 1767225601000,
            "finished_ms": 1767225666000,
            "input_tokens": 48210,
            "output_tokens": 1302,
            "request": request and json.dumps(request),
            "report": report and json.dumps(report),
        } | columns
        with closing(sqlite3.connect(glovebox.data_dir / "work.db")) as db, db:
            marks = ", ".join("?" * len(row))
            db.execute(f"INSERT INTO runs ({', '.join(row)}) VALUES ({marks})", [*row.values()])

    return add


def runs(glovebox, *args):
    done = glovebox.run("runs", *args)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def test_the_list_and_each_form_of_a_run(glovebox, record):
    record()
    unreadable = {"kind": "delivery", "state": "failed", "repository": "", "pull_number": 0}
    record("5f00000000000000", None, None, error="the payload is not JSON", **unreadable)

    _, failed, completed = runs(glovebox).splitlines()
    assert re.search("failed .* the payload is not JSON", failed)
    assert re.match(
        f"{RUN} +2026-01-01T00:00:00Z +review +completed +acme/shop#41 +1 min", completed
    )
    assert [run["status"] for run in json.loads(runs(glovebox, "--json", "--limit=1"))] == [
        "failed"
    ]

    run = json.loads(runs(glovebox, "5F3", "--json"))
    repeat = f"glovebox review --repo {REQUEST['source']['url']} --base {BASE} --head {HEAD}"
    assert run["report"] == REPORT and shlex.split(run["repeat"]) == repeat.split()
    for shown in (runs(glovebox, RUN), Page(runs(glovebox, RUN, "--html")).text):
        for expected in [
            *("agent:correctness", "npm ci", "added 212 packages", "exit 1, 11.0 s", "2 hits"),
            *("refuted", "Its reproducer passes on head.", "48,210 in (30,000 cached)"),
            *("Half a cent is lost", "collector.invalid", "vendor/kit", run["repeat"]),
            *("Steps that were not kept: 7", "The new tests fail on base."),
        ]:
            assert expected in shown
    assert 'make\n./total "10.495"' in shown and "On head: exit 1" in shown
    assert "$ make\n    > ./total 10.495" in runs(glovebox, RUN)
    for form in ([], ["--html"]):
        assert "the payload is not JSON" in runs(glovebox, "5f0", *form)

    for args, cause in [
        (["5f"], "several runs"),
        (["' OR 1 --"], "no such run"),
        (["--html"], "needs the id"),
        ([RUN, "--html", "--json"], "either"),
        (["--limit", "0"], "--limit"),
    ]:
        done = glovebox.run("runs", *args)
        assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


def test_before_the_service_has_run_there_are_none_and_nothing_is_made(glovebox):
    before = os.listdir(glovebox.data_dir)
    done = glovebox.run("runs", "--json")
    assert (done.returncode, json.loads(done.stdout)) == (0, [])
    assert os.listdir(glovebox.data_dir) == before


def test_hostile_text_stays_text(glovebox, record):
    attack = markup("http://page.invalid/")
    record("aa", *hostile([REPORT, REQUEST], "z" * len(attack)), error="z", repository="z")
    record("bb", *hostile([REPORT, REQUEST], attack), error=attack, repository=attack[:200])
    record("cc", {key: [7, None, {"steps": [[]], "end_ms": -(2**63)}] for key in REPORT}, None)

    page = Page(runs(glovebox, "bb", "--html"))
    assert page.tags == Page(runs(glovebox, "aa", "--html")).tags
    assert "<script>" in page.text and "&lt;" in page.text
    assert "its stored report cannot be read" in runs(glovebox, "cc")
    for args in (
        [],
        ["--json"],
        ["bb"],
        ["bb", "--json"],
        ["bb", "--html"],
        ["cc"],
        ["cc", "--html"],
    ):
        assert not re.search("[\0-\x08\x0b-\x1f\x9b\u202e]", runs(glovebox, *args))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Debian's chromium package")
def test_a_browser_runs_nothing_and_loads_nothing(glovebox, record, tmp_path):
    """Leaves a picture of an ordinary and a hostile page in the test's folder."""
    requests = []

    class Listener(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    def visit(name, source):
        path = tmp_path / f"{name}.html"
        path.write_text(source)
        picture = [f"--screenshot={tmp_path / name}.png", "--window-size=1100,2300"]
        return browse(path.as_uri(), tmp_path, "--dump-dom", *picture)

    with ThreadingHTTPServer(("127.0.0.1", 0), Listener) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        attack = markup(f"http://127.0.0.1:{listener.server_port}/")
        record()
        record("bb", *hostile([REPORT, REQUEST], attack), error=attack)
        assert "Half a cent is lost" in visit("ordinary", runs(glovebox, RUN, "--html"))

        source = runs(glovebox, "bb", "--html")
        built = Page(visit("hostile", source))
        assert {tag[0] for tag in built.tags} == {t[0] for t in Page(source).tags} | {
            "head",
            "body",
        }
        assert requests == []

        visit("unescaped", attack[: attack.index("<meta")])  # Its refresh would never settle.
        assert requests, "the attack works where it is not escaped"
        listener.shutdown()
