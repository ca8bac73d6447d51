"""`glovebox stats`, over records that are put straight into its database."""

import json
import random
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from support import reports
from support.pages import Page, browse, markup
from support.serving import Server, lone_app

MONDAY = int(datetime(2026, 1, 5, tzinfo=UTC).timestamp()) * 1000
MINUTE, WEEK = 60_000, 7 * 86_400_000


@pytest.fixture
def record(glovebox, tmp_path):
    with lone_app(tmp_path) as app, Server(glovebox, "worker", **app):
        pass  # It has made the tables.

    def insert(table, row):
        marks = ", ".join("?" * len(row))
        db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", [*row.values()])

    def add(at=MONDAY, wait=MINUTE, time=5 * MINUTE, totals=None, **columns):
        (id,) = db.execute("SELECT COUNT(*) FROM runs").fetchone()
        run = {"id": id, "kind": "review", "state": "completed", "head": "", "delivery": ""}
        run |= {"installation_id": 1, "repository_id": 2, "repository": "acme/shop"}
        run |= {"created_ms": at, "started_ms": at + wait, "finished_ms": at + wait + time}
        insert("runs", run | {"pull_number": 1} | columns)
        if "report" not in columns:
            insert("totals", {"run_id": id, "ended_ms": at + wait + time} | (totals or {}))

    with closing(sqlite3.connect(glovebox.data_dir / "work.db", isolation_level=None)) as db:
        db.execute("PRAGMA synchronous = OFF")
        yield add


def stats(glovebox, *args):
    done = glovebox.run("stats", *args)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def test_what_counts_where(glovebox, record):
    priced = {"micro_usd": 1_500_000, "broke": 1, "posted": 3, "fixed": 2, "dismissed": 1}
    # A dismissal had it published again, a week later.
    record(MONDAY - 1, totals=priced, input_tokens=900, finished_ms=MONDAY + WEEK)
    for minutes in range(60, 0, -1):
        record(wait=minutes * MINUTE, repository="acme/store")
    record(state="failed", repository="acme/store")
    other = {"repository_id": 3, "repository": "acme/API"}
    record(wait=WEEK, orders='{"comebacks": 1}', **other)
    record(state="superseded", output_tokens=70, **other)
    record(state="skipped", started_ms=0, **other)
    record(kind="ask", input_tokens=5, **other)
    record(kind="delivery", state="failed", repository_id=0, repository="")

    whole = json.loads(stats(glovebox, "--json"))
    api, store = whole["repositories"]
    assert (api["repository"], store["repository"]) == ("acme/API", "acme/store")
    assert store["weeks"][0] == {
        "week": "2025-12-29",
        "reviews": 1,
        "failed": 0,
        "broke": 1,
        "findings": {"posted": 3, "fixed": 2, "dismissed": 1},
        "wait_ms": {"median": MINUTE, "p90": MINUTE},
        "time_ms": {"median": 5 * MINUTE, "p90": 5 * MINUTE},
        "busy_ms": 5 * MINUTE,
        "input_tokens": 900,
        "output_tokens": 0,
        "unpriced_tokens": 0,
        "cost_usd": 1.5,
    }
    later = store["weeks"][1]
    assert (later["week"], later["reviews"], later["failed"]) == ("2026-01-05", 60, 1)
    assert later["wait_ms"] == {"median": 30 * MINUTE, "p90": 54 * MINUTE}
    assert (api["reviews"], api["busy_ms"], api["unpriced_tokens"]) == (1, 15 * MINUTE, 75)
    assert not {"wait_ms", "cost_usd"} & api.keys()
    assert (whole["reviews"], whole["failed"], whole["cost_usd"]) == (62, 1, 1.5)

    rows = {line.split()[0]: line.split()[1:] for line in stats(glovebox).splitlines() if line}
    assert rows["All"][:6] == ["62", "1", "1", "3", "2", "1"]
    assert [rows[name][-1] for name in ("acme/API", "acme/store", "All")] == [
        "unknown",
        "$1.50",
        "$1.50+",
    ]


def test_a_run_without_totals_is_read_from_its_report(glovebox, record):
    report = {"status": "completed", "findings": [{}, {"repeated": True}], "fixed": ["a", "b"]}
    record(
        report=json.dumps(reports.complete(report | {"usage": {"cost_usd": 0.25}}, reports.REPORT))
    )
    record(report="damaged")
    whole = json.loads(stats(glovebox, "--json"))
    assert whole["findings"] == {"posted": 1, "fixed": 2, "dismissed": 0}
    assert (whole["reviews"], whole["cost_usd"]) == (2, 0.25)


def test_a_name_stays_text(glovebox, record):
    record()
    tags = Page(stats(glovebox, "--html")).tags
    record(repository=markup("http://x.invalid/"))
    page = Page(stats(glovebox, "--html"))
    assert "<script>" in page.text and set(page.tags) == set(tags)
    assert [tag[0] for tag in tags].count("svg") == 4
    assert not set(stats(glovebox) + stats(glovebox, "--json")) & set("\x1b\x9b\u202e\r")


def test_with_no_database_and_with_a_wrong_call(glovebox):
    assert json.loads(glovebox.run("stats", "--json").stdout)["repositories"] == []
    assert "no runs on record" in glovebox.run("stats", "--html").stdout
    assert "no runs yet" in glovebox.run("stats").stderr
    for wrong in ["--json", "--html"], ["acme"], ["--csv"]:
        assert glovebox.run("stats", *wrong).returncode == 2


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Debian's chromium package")
def test_a_browser_draws_the_plots(glovebox, record, tmp_path):
    """Leaves pictures of the page, wide and narrow, in the test's folder."""
    chance = random.Random(1)
    for _ in range(1500):
        week, number = chance.choice([0, 1, 1, 2, 2, 2, 4, 4, 4, 5, 5, 6]), chance.randrange(6)
        odds = {"broke": 0.1, "posted": 0.4, "fixed": 0.2, "dismissed": 0.05}
        record(
            MONDAY + week * WEEK,
            chance.randrange(3 * MINUTE),
            chance.randrange(20 * MINUTE),
            {k: chance.random() < v for k, v in odds.items()} | {"micro_usd": 310_000},
            state="failed" if chance.random() < 0.03 else "completed",
            input_tokens=90_000,
            repository_id=number,
            repository=f"acme/service-{number}",
        )
    (page := tmp_path / "stats.html").write_text(stats(glovebox, "--html"))
    for width in 1100, 500:
        picture = [f"--screenshot={tmp_path}/stats-{width}.png", f"--window-size={width},1600"]
        built = Page(browse(page.as_uri(), tmp_path, "--dump-dom", *picture))
        tags = [tag[0] for tag in built.tags]
        assert (tags.count("svg"), tags.count("rect")) == (4, 6 * 10) and "script" not in tags
