"""`glovebox doctor`, on a sound installation and on broken ones."""

import os
import re
import subprocess

import pytest
from standins.github import GitHub
from standins.model import Model
from support.product import PATIENCE
from support.serving import make_certificate


def verdicts(output):
    """By subject: the verdict, the detail and any remedy."""
    lines = re.findall(r"^(ok|WARN|FAIL) +(.+?)  +(.*)\n(?: {20,}(.*)\n)?", output, re.MULTILINE)
    assert all(remedy for verdict, _, _, remedy in lines if verdict != "ok"), output
    return {subject: f"{verdict} {detail} {remedy}" for verdict, subject, detail, remedy in lines}


@pytest.mark.vm
def test_a_sound_installation(glovebox, tmp_path):
    with GitHub(tmp_path / "github") as github, Model() as model:
        github.webhook_url = "https://hooks.invalid/webhook"
        settings = github.settings | model.settings | make_certificate(tmp_path)
        done = glovebox.run("doctor", LISTEN=f"127.0.0.1:{github.port}", **settings)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    found = verdicts(done.stdout)
    assert found["VM"].startswith("ok one started, and runs Linux 6.")
    assert found["Address"].startswith(f"ok 127.0.0.1:{github.port} is in use")
    assert "calls tools" in found["Model"]
    assert found["Reviews"].startswith("ok confined")
    for subject in ("Confinement", "Image", "VMM", "Certificate", "App key", "App permissions"):
        assert found[subject].startswith("ok"), done.stdout
    assert {"KVM", "Forks", "Cgroups", "Database", "App events"} <= found.keys()


def test_one_fault_hides_no_other(glovebox, tmp_path):
    with Model() as model:
        done = glovebox.run(
            "doctor",
            IMAGE_DIR=tmp_path,
            SANDBOX_ALLOW_EMULATION=None,
            DATABASE_URL=f"postgresql:///db?host={tmp_path}",
            WORKER_REVIEWS="many",
            **model.settings | {"LLM_API_KEY": "a-wrong-key-1234"},
            **make_certificate(tmp_path, days=3),
        )
    assert (done.returncode, done.stderr) == (1, "")
    found = verdicts(done.stdout)
    for subject in ("Image", "Database", "Review settings", "Webhook secret", "App key", "Model"):
        assert found[subject].startswith("FAIL"), done.stdout
    assert found["Certificate"].startswith("WARN it expires in")
    assert not found["KVM"].startswith("WARN") and "VM" not in found
    assert "a-wrong-key" not in done.stdout


@pytest.mark.parametrize(
    "setting, value, subject",
    [("LISTEN", "8080", "Address"), ("LOG_LEVEL", "loud", "Review settings")],
)
def test_a_setting_that_would_stop_the_service_fails(glovebox, tmp_path, setting, value, subject):
    done = glovebox.run("doctor", IMAGE_DIR=tmp_path, **{"LISTEN": "127.0.0.1:0", setting: value})
    assert re.match(f"FAIL .*GLOVEBOX_{setting}", verdicts(done.stdout)[subject]), done.stdout


def test_a_role_is_checked_for_what_it_needs(glovebox, tmp_path):
    settings = {"IMAGE_DIR": tmp_path, "LISTEN": "127.0.0.1:0"}
    web = glovebox.run("doctor", "--role", "web", GITHUB_WEBHOOK_SECRET="x" * 40, **settings)
    assert web.returncode == 0 and "Certificate" in verdicts(web.stdout), web.stdout
    worker = verdicts(glovebox.run("doctor", "--role", "worker", **settings).stdout)
    assert {"Image", "App key"} <= worker.keys() and "Webhook secret" not in worker
    assert "all, web or worker" in glovebox.run("doctor", "--role", "both").stderr


def test_a_host_that_forbids_user_namespaces(glovebox):
    """The limit is set inside a namespace of the test's own, and holds only there."""
    forbid = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$0" doctor'
    command = ["unshare", "--map-root-user", "sh", "-c", forbid, glovebox.program]
    done = subprocess.run(
        command, env=glovebox.env(), capture_output=True, text=True, timeout=PATIENCE
    )
    found = verdicts(done.stdout)
    assert re.match("FAIL .*namespace.*max_user_namespaces", found["Confinement"]), done.stdout
    assert "VM" not in found


def test_files_that_the_service_cannot_write_to_are_named(glovebox, tmp_path):
    """The namespace takes root's powers away."""
    command = ["unshare", "--map-user=1", "--map-group=1", glovebox.program, "doctor"]
    env = glovebox.env(IMAGE_DIR=tmp_path, LISTEN="127.0.0.1:0")

    def after_closing(name):
        (glovebox.data_dir / name).mkdir(exist_ok=True)
        (glovebox.data_dir / name).chmod(0o500)
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)
        return verdicts(done.stdout)

    assert "Data files" not in after_closing("lost+found")
    assert re.match("WARN .*/scratch .*chown", after_closing("scratch")["Data files"])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write to another user's folder")
def test_root_leaves_the_folder_of_the_service_alone(glovebox):
    os.chown(glovebox.data_dir, 65534, 65534)
    before = os.listdir(glovebox.data_dir)
    assert "another user" in verdicts(glovebox.run("doctor").stdout)["Data folder"]
    assert os.listdir(glovebox.data_dir) == before
