"""The service's own processes, seen from inside their confinement and from outside.

These use the program as it ships, since the sanitizers need files and more system calls.
"""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from standins.model import Model, Reply, call, finish
from standins.model_rules import FALLBACK
from support.processes import descendants, is_running, status
from support.product import BUILD, GLOVEBOX, IMAGE_DIR, ROOT, Glovebox, copy_program, wait_for
from support.repos import changed_repo
from support.serving import PATIENCE, SECRET, Server, lone_app, make_certificate

pytest_plugins = ["support.postgres"]

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root may look into these processes")

# The user and the limits that packaging/glovebox.service gives.
AS_THE_UNIT = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs"]
AS_THE_UNIT += ["--bounding-set=-all", "--inh-caps=-all"]

WEB_NEEDS = {"disconnect a client"}
STOPPED_BY_BOTH = {
    "list the root",
    "read a file",
    "make a file",
    "see /proc",
    "connect a new socket",
    "signal a process",
    "be dumped",
    "make a namespace",
    "run a program",
}
STOPPED_BY_THE_FILTER = {
    "connect a client's socket anew",
    "send to an address",
    "send a message",
    "map code",
    "direct signals",
    "use an ioctl",
    "fork",
}


@pytest.fixture
def shipped(tmp_path):
    return Glovebox(tmp_path / "data", GLOVEBOX)


@pytest.fixture
def open_folder():
    """One that any user can reach, unlike pytest's."""
    with tempfile.TemporaryDirectory(prefix="glovebox-") as name:
        os.chmod(name, 0o777)
        yield Path(name)


@pytest.mark.parametrize(
    "confinement, possible",
    [
        ("web", WEB_NEEDS),
        ("signer", set()),
        ("filter", WEB_NEEDS),
        ("namespaces", WEB_NEEDS | STOPPED_BY_THE_FILTER),
        ("none", WEB_NEEDS | STOPPED_BY_THE_FILTER | STOPPED_BY_BOTH),
    ],
)
def test_what_an_intruder_can_do(open_folder, confinement, possible):
    (open_folder / "key").write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = str(server.getsockname()[1])
        command = [BUILD / "confined/intruder", confinement, port, open_folder / "key"]
        output = subprocess.check_output(command, text=True, timeout=PATIENCE)
    assert set(output.splitlines()) == possible | {"done"}


def assert_confined(pid):
    proc, facts = Path(f"/proc/{pid}"), status(pid)
    for kind in ("user", "mnt", "net", "ipc", "uts", "cgroup", "pid_for_children"):
        assert os.readlink(proc / "ns" / kind) != os.readlink(f"/proc/self/ns/{kind}"), kind
    assert os.listdir(proc / "root") == os.listdir(proc / "cwd") == []
    assert len((proc / "mountinfo").read_text().splitlines()) == 1
    assert {int(facts[f"Cap{kind}"][0], 16) for kind in ("Inh", "Prm", "Eff", "Bnd", "Amb")} == {0}
    assert "0" not in facts["Uid"] + facts["Gid"] + facts["Groups"]
    for thread in map(status, os.listdir(proc / "task")):
        assert thread["Seccomp"] == ["2"] and thread["NoNewPrivs"] == ["1"]
    for fd in (proc / "fd").iterdir():
        assert int(fd.name) <= 2 or re.match("socket|pipe|anon_inode|/dev/null", os.readlink(fd))


@as_root
@pytest.mark.parametrize("role", ["web", "all", "worker"])
@pytest.mark.parametrize("prefix", [[], AS_THE_UNIT], ids=["root", "as the unit"])
def test_the_service_runs_confined_and_still_reloads(open_folder, role, prefix):
    program = copy_program(open_folder)
    glovebox = Glovebox(open_folder / "data", program, share_templates=False)

    def new_certificate(name):
        settings = make_certificate(open_folder, name)
        for path in open_folder.iterdir():
            os.chown(path, 65534, 65534)
        return settings

    with (
        lone_app(open_folder) as app,
        Server(glovebox, role, prefix=prefix, **app, **new_certificate("first")) as server,
    ):
        front = server.named("status" if role == "worker" else "web")
        for pid in [front] if role == "web" else [front, server.named("signer")]:
            assert status(pid)["NSpid"][-1] == "1"
            assert_confined(pid)
            assert_confined(status(pid)["PPid"][0])

        new_certificate("second")
        server.process.send_signal(signal.SIGHUP)
        server.await_log("reloaded the certificate")
        with server.connect() as connection:
            assert connection.getpeercert()["subject"][0][0][1] == "second"
        assert server.deliver() == (404 if role == "worker" else 202)


def test_no_process_is_open_to_another_of_its_user(open_folder):
    prefix = AS_THE_UNIT if os.geteuid() == 0 else []
    program = copy_program(open_folder)
    glovebox = Glovebox(open_folder / "data", program, share_templates=False)

    def open_ones(first):
        """The link is guarded by the kernel's check for tracing, and the file by that for dumps."""
        look = 'readlink "/proc/$0/exe" || head -c0 "/proc/$0/mem"'
        family = [first, *descendants(first)]
        return [
            subprocess.run([*prefix, "sh", "-c", look, str(pid)], capture_output=True).returncode
            == 0
            for pid in family
        ]

    with subprocess.Popen([*prefix, "cat"], stdin=subprocess.PIPE) as plain:
        wait_for(lambda: open_ones(plain.pid) == [True], "any other process to be open", PATIENCE)

    with lone_app(open_folder) as app:
        for path in open_folder.iterdir() if prefix else []:
            os.chown(path, 65534, 65534)
        with Server(glovebox, "all", prefix=prefix, **app) as server:
            assert open_ones(server.process.pid) == [False] * 7

    # doctor enters a user namespace as a review does, and needs no VM.
    seen = []
    with Model() as model:
        model.script("doctor", lambda _: seen.extend(open_ones(doctor.pid)) or call("ready"))
        env = glovebox.env(IMAGE_DIR=open_folder, **model.settings)
        doctor = subprocess.Popen([*prefix, program, "doctor"], env=env, stdout=subprocess.PIPE)
        assert re.search(rb"ok +Confinement", doctor.communicate(timeout=PATIENCE)[0])
    assert seen == [False] * 2


@pytest.mark.vm
@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="the whole suite already runs without root")
def test_a_review_that_cannot_be_dumped_works_without_root(open_folder):
    """It also has the fallback model take over, which only a whole review reports."""
    program = copy_program(open_folder)
    glovebox = Glovebox(open_folder / "data", program, share_templates=False)
    shutil.copytree(IMAGE_DIR / "default", open_folder / "images/default")
    config = {".github/glovebox.yml": "checks: sh test.sh\nagents: security\n", "test.sh": "true"}
    changed_repo(open_folder / "repo", config, {"test.sh": "echo fine"})
    for path in open_folder.rglob("*"):
        os.chown(path, 65534, 65534)

    with Model() as model:
        refusal = Reply(stop="refusal")
        model.script("security", lambda r: finish() if r.body["model"] == FALLBACK else refusal)
        settings = {"LLM_FALLBACK_MODEL": FALLBACK, "LLM_PRICE_INPUT": 1, "LLM_PRICE_OUTPUT": 5}
        env = glovebox.env(IMAGE_DIR=open_folder / "images", **model.settings, **settings)
        command = [*AS_THE_UNIT, program, "review", "--repo", "repo", "--json"]
        command += ["--base", "main", "--head", "change"]
        env["HOME"] = str(open_folder)
        report = json.loads(subprocess.check_output(command, cwd=open_folder, env=env))
    assert report["status"] == "completed" and report["checks"][0]["head"]["output"] == "fine\n"
    assert report["model"] == f"{model.name}, then {FALLBACK}" and "cost_usd" not in report["usage"]


def test_a_chain_is_served_whole_and_a_damaged_one_is_refused(shipped, tmp_path):
    issuer = make_certificate(tmp_path, "issuer")["TLS_CERT"].read_text()
    settings = make_certificate(tmp_path)
    chain = settings["TLS_CERT"].read_text() + issuer
    settings["TLS_CERT"].write_text(chain)
    with Server(shipped, **settings) as server:
        settings["TLS_CERT"].write_text(chain[:-100])
        server.process.send_signal(signal.SIGHUP)
        server.await_log("keeping the old certificate: GLOVEBOX_TLS_CERT")
        command = ["openssl", "s_client", "-showcerts", "-connect", f"127.0.0.1:{server.port}"]
        assert issuer in subprocess.run(command, input="", capture_output=True, text=True).stdout


def test_deliveries_that_outgrow_one_request_to_the_broker_are_all_stored(shipped):
    bodies = {f"d{i}": bytes([i]) * (14 << 20 if i else 1) for i in range(4)}
    with Server(shipped) as server, ThreadPoolExecutor(4) as pool:
        os.kill(server.named("broker"), signal.SIGSTOP)
        answers = [pool.submit(server.deliver, body, id=id) for id, body in bodies.items()]
        try:
            wait_for(lambda: server.metrics()["http_buffered_bytes"] > 42 << 20, "them", PATIENCE)
        finally:
            os.kill(server.named("broker"), signal.SIGCONT)
        assert [answer.result() for answer in answers] == [202] * 4
        assert dict(server.stored()) == bodies


@pytest.mark.parametrize("victim", range(3))
def test_the_web_roles_processes_end_together(shipped, victim):
    with Server(shipped) as server:
        family = [server.process.pid, *descendants(server.process.pid)]
        os.kill(family[victim], signal.SIGKILL)
        assert server.process.wait(PATIENCE) != 0
        wait_for(lambda: not any(map(is_running, family)), "the others to end", PATIENCE)


@pytest.mark.parametrize(
    "role, listen, subject", [("web", "127.0.0.1:0", "Web process"), ("worker", None, "Signer")]
)
def test_it_does_not_start_unconfined(shipped, tmp_path, role, listen, subject):
    """The limit is set inside a namespace of the test's own, and holds only there."""
    forbid = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"'
    env = shipped.env(LISTEN=listen, GITHUB_WEBHOOK_SECRET=SECRET, IMAGE_DIR=tmp_path)

    def run(name):
        command = ["unshare", "--map-root-user", "sh", "-c", forbid, "-", GLOVEBOX, name]
        command += ["--role", role]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)

    serve = run("serve")
    assert serve.returncode == 2 and serve.stderr.count("\n") == 1
    assert f"the {subject.lower()} cannot be confined: cannot create namespaces" in serve.stderr
    assert re.search(f"FAIL +{subject} .*namespaces", run("doctor").stdout)
    allowed = shipped.run("doctor", "--role", role, IMAGE_DIR=tmp_path)
    assert re.search(f"ok +{subject} +confined", allowed.stdout)


def test_the_documented_role_can_add_deliveries_and_nothing_else(glovebox, postgres, tmp_path):
    owner = postgres.new_database()
    with lone_app(tmp_path) as app, Server(glovebox, "worker", DATABASE_URL=owner, **app):
        pass
    page = (ROOT / "docs/operators/operating.md").read_text()
    postgres.query(owner, re.search(r"```sql\n(CREATE ROLE.*?)```", page, re.DOTALL)[1])
    url = owner.replace("glovebox@", "glovebox_web@")

    settings = {"DATABASE_URL": url, "GITHUB_WEBHOOK_SECRET": SECRET, "LISTEN": "127.0.0.1:0"}
    assert glovebox.run("doctor", "--role", "web", **settings).returncode == 0
    with Server(glovebox, **settings) as server:
        assert (server.deliver(id="one"), server.deliver(id="one")) == (202, 200)
        postgres.query(owner, "REVOKE INSERT ON inbox FROM glovebox_web")
        assert (server.deliver(id="two"), server.status("/readyz")) == (503, 503)
        postgres.query(owner, "GRANT INSERT ON inbox TO glovebox_web")
        wait_for(lambda: server.status("/readyz") == 200, "readiness", PATIENCE)
    assert postgres.query(owner, "SELECT delivery FROM inbox") == [["one"], ["one"]]

    rights = """
        SELECT tablename, kind FROM pg_tables,
          unnest('{SELECT,INSERT,UPDATE,DELETE,TRUNCATE}'::text[]) kind
        WHERE schemaname = 'public' AND has_table_privilege('glovebox_web', tablename, kind)
        ORDER BY 1"""
    expected = [["inbox", "INSERT"], ["inbox_ids", "INSERT"], ["schema_versions", "SELECT"]]
    assert postgres.query(owner, rights) == expected
