"""Kept layers, in real VMs: what starts warm, what never does, and what a pull request cannot
leave behind."""

import json
import mmap
import os
import random
import secrets
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from standins.model import Model, call
from standins.registries import tarred
from support import layered
from support.gateway import Page, Upstream
from support.processes import descendants, is_running
from support.product import PATIENCE, wait_for
from support.repos import Repo, changed_repo, config
from support.scenes import advance_main, branch_off, conclusions, host, propose, push_event
from support.service import Service

pytestmark = pytest.mark.vm

KEEP = {"REVIEW_LAYER_HOURS": None, "REVIEW_REPEAT_SECONDS": 0}

# Each run of this leaves another number, which shows whose `setup` a check has inherited.
STAMP = "od -An -N8 -tx8 /dev/urandom >~/stamp"
STAMPED = config(setup=f"cat needs; {STAMP}", checks={"test": "cat ~/stamp"})


@pytest.fixture
def unpinned():
    """A registry with one package, whose newest version a test moves."""
    with Upstream() as upstream:
        upstream.pages = {"/latest": Page(b"1\n")}
        yield upstream


def stamp(report):
    assert report["status"] == "completed", report
    return report["checks"][0]["head"]["output"]


def kept(glovebox):
    return sorted(path.parent for path in glovebox.data_dir.glob("layers/*/[!.]*/memory"))


def files_with(folder, *texts):
    found = []
    for path in folder.rglob("*"):
        if path.is_file() and path.stat().st_size > 0:
            with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
                found += [
                    (path.name, text)
                    for text in texts
                    if any(data.find(text, *extent) >= 0 for extent in extents(file))
                ]
    return found


def extents(file):
    """The files are mostly holes."""
    end = 0
    while True:
        try:
            start = os.lseek(file.fileno(), end, os.SEEK_DATA)
        except OSError:
            return
        end = os.lseek(file.fileno(), start, os.SEEK_HOLE)
        yield start, end


def test_a_pull_request_leaves_nothing_in_a_layer_or_a_later_review(glovebox, github):
    mark, private = secrets.token_hex(12), secrets.token_hex(12)
    places = "~ /tmp /dev/shm /work /work/repo /work/repo/.git"
    scrawl = f'for place in {places}; do echo {mark} >"$place/marker"; done; sync'
    look = f"for place in {places}; do ! cat $place/marker 2>/dev/null || exit 1; done"
    with Upstream() as registry, Model() as model:
        registry.pages = {"/secret-1.0.tgz": Page(private.encode())}
        setup = f"curl -sf {registry.url}/secret-1.0.tgz >~/package || true; sh install.sh"
        checks = {"test": "sh test.sh"}
        files = {"install.sh": STAMP, "test.sh": f"cat ~/stamp ~/package; {look}"}
        repo = host(github, json.dumps({"setup": setup, "checks": checks}), files)
        model.script("correctness", call("run", command=scrawl))
        settings = KEEP | model.settings
        settings |= {
            "GATEWAY_PRIVATE": "acme",
            "GATEWAY_PRIVATE_ACME_URL": registry.url,
            "GATEWAY_PRIVATE_ACME_TOKEN": "registry-token",
            "GATEWAY_PRIVATE_ACME_PACKAGES": "secret*",
            "GATEWAY_PRIVATE_ACME_REPOSITORIES": "acme/*",
        }
        with Service(glovebox, github, **settings) as service:

            def review(pull):
                service.settle(pull.event("opened"))
                return service.runs(pull)[-1]["report"]

            # It is there before any layer is, and has them built.
            vandal = propose(repo, {"install.sh": scrawl, "test.sh": scrawl, "a.c": f"// {mark}"})
            assert review(vandal)["warm"] is False
            assert "exit status 0" in model.results("correctness")[0]
            (layer,) = kept(glovebox)

            later = review(propose(repo))
            assert later["warm"] and private in stamp(later)
            assert later["checks"][0]["verdict"] == "passed"
            assert not later["checks"][0]["base"].get("cached")

            traces = [mark.encode(), vandal.head_sha.encode(), bytes.fromhex(vandal.head_sha)]
            assert files_with(glovebox.data_dir / "layers", *traces) == []
            assert files_with(glovebox.data_dir / "base-results", *traces) == []
            assert files_with(layer, private.encode()), "the search finds nothing at all"

            stranger = review(propose(repo, fork=True))
            assert not stranger["warm"] and private not in json.dumps(stranger)
            (public,) = set(kept(glovebox)) - {layer}
            assert files_with(public, private.encode()) == []

            service.settle(repo.uninstall())
            wait_for(lambda: not layer.parent.exists(), "the layers to be deleted")


@pytest.mark.slow
def test_a_moved_dependency_and_a_damaged_layer_each_cost_a_cold_start(
    glovebox, unpinned, tmp_path
):
    setup = f"curl -sf {unpinned.url}/latest >~/version; {STAMP}"
    checks = {"test": "cat ~/version ~/stamp source"}
    base = config(setup=setup, checks=checks) | {"source": "old\n"}
    repo = changed_repo(tmp_path / "repo", base, {"source": "new\n"})
    (tmp_path / "config.yml").write_text(base[".github/glovebox.yml"])

    def review():
        given = ["--config", tmp_path / "config.yml"]
        report = glovebox.review(repo, *given, GATEWAY_ALLOW=unpinned.url, **KEEP)
        return report["warm"], *stamp(report).split()

    first = review()
    assert first == (False, "1", first[2], "new")

    unpinned.pages = {"/latest": Page(b"2\n")}
    moved = review()
    assert moved == (False, "2", moved[2], "new")

    (layer,) = kept(glovebox)
    (layer / "memory").chmod(0o644)
    with open(layer / "memory", "r+b") as memory:
        memory.seek(1 << 20)
        memory.write(b"damage")
    mended = review()
    assert mended[0] is False and mended[2] != moved[2]
    assert review() == (True, *mended[1:])


@pytest.mark.slow
def test_the_newest_layer_is_readied_early_but_serves_only_its_own_plan(glovebox, tmp_path):
    repo = changed_repo(tmp_path / "repo", STAMPED | {"needs": "1"}, {"a.c": "int a;\n"})

    def review():
        with Model() as model:
            report = glovebox.review(repo, REVIEW_AGENTS_WAIT=None, **KEEP, **model.settings)
        assert "completed" in {agent["status"] for agent in report["agents"]}
        return report

    first = glovebox.review(repo, **KEEP)
    later = review()
    assert later["warm"] and stamp(later) == stamp(first)
    assert [vm["purpose"] for vm in later["vms"]].count("pack") == 1

    # No input of `setup` changes, so the old layer seems to fit until there is a plan.
    repo.commit(config(setup="echo new >~/stamp", checks={"test": "cat ~/stamp"}), branch="main")
    assert stamp(review()) == "new\n"
    assert len(kept(glovebox)) == 2


@pytest.mark.slow
def test_a_kill_in_mid_save_costs_a_cold_start(glovebox, tmp_path):
    repo = changed_repo(tmp_path / "repo", STAMPED | {"needs": "1"}, {"a": "1"})
    command = [glovebox.program, "review", "--repo", repo, "--base", "main", "--head", "change"]
    with subprocess.Popen(command, env=glovebox.env(**KEEP), stdout=subprocess.DEVNULL) as review:
        while not list(glovebox.data_dir.glob("layers/*/.unfinished-*/memory")):
            assert review.poll() is None, "the layer was saved unseen"
        family = [*descendants(review.pid), review.pid]
        for pid in filter(is_running, family):
            os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not any(map(is_running, family)), "its processes to end")
    assert kept(glovebox) == []

    again = glovebox.review(repo, **KEEP)
    assert not again["warm"]
    assert not list(glovebox.data_dir.glob("layers/*/.unfinished-*"))
    last = glovebox.review(repo, **KEEP)
    assert last["warm"] and stamp(last) == stamp(again)
    cold = glovebox.review(repo, "--cold", **KEEP)
    assert not cold["warm"] and stamp(cold) != stamp(last)
    assert last["checks"][0]["base"]["cached"] and not cold["checks"][0]["base"].get("cached")


@pytest.mark.slow
@pytest.mark.parametrize("limit", ["size=8m", "size=4g,nr_inodes=6"], ids=["full", "fills up"])
def test_a_full_disk_costs_a_cold_start(glovebox, tmp_path, limit):
    repo = changed_repo(tmp_path / "repo", STAMPED | {"needs": "1"}, {"a": "1"})
    layers = glovebox.data_dir / "layers"
    layers.mkdir()
    script = f'mount -t tmpfs -o {limit} full "$0" && "$@" && find "$0" -name memory >&2'
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    review = [glovebox.program, "review", "--repo", repo, "--base", "main", "--head", "change"]
    done = subprocess.run(
        ["unshare", "--mount", *user, "sh", "-c", script, layers, *review, "--json", "--progress"],
        env=glovebox.env(**KEEP),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert (report["warm"], report["checks"][0]["verdict"]) == (False, "passed")
    assert ("No space left" in done.stderr) == ("inodes" in limit), done.stderr
    assert "/memory\n" not in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_warm_and_cold_agree_after_random_changes(glovebox, unpinned, tmp_path, seed):
    repo, rng = Repo(tmp_path / "repo"), random.Random(seed)
    checks = {"state": layered.STATE, "main": "grep -q main src/main.txt && [ -e deps/right ]"}
    setup = f"sh setup.sh; curl -sf {unpinned.url}/latest >deps/unpinned"
    layered.start(repo, config(setup=setup, env={"COMPILE": "cc -E -P"}, checks=checks))
    settings = KEEP | {"GATEWAY_ALLOW": unpinned.url}

    def outcome(report):
        checks = [(c["name"], c["verdict"], c["head"]["output"]) for c in report["checks"]]
        return report["status"], report["exit"], checks

    changes = [layered.random_change(rng) for _ in range(5)]
    served = [n for n, (kinds, _) in enumerate(changes) if n > 0 and layered.spares_setup(kinds)]
    moves_at = rng.choice(served)
    warm = 0
    for number, (kinds, files) in enumerate(changes):
        if number == moves_at:
            unpinned.pages = {"/latest": Page(b"2\n")}
        layered.propose(repo, f"change-{number}", files)
        report = glovebox.review(repo, head=f"change-{number}", **settings)
        cold = glovebox.review(repo, "--cold", head=f"change-{number}", **settings)
        assert outcome(report) == outcome(cold), kinds
        assert report["warm"] == (number in served and number != moves_at), kinds
        warm += report["warm"]
        repo.commit({"history": str(number)}, branch="main")
    assert warm > 0


@pytest.mark.slow
def test_reviews_that_wait_share_one_build_and_old_layers_make_room(glovebox, tmp_path):
    repo = changed_repo(tmp_path / "repo", STAMPED | {"needs": "1"}, {"a": "1"})
    with ThreadPoolExecutor() as pool:
        one, other = pool.map(lambda _: glovebox.review(repo, **KEEP), range(2))
    assert stamp(one) == stamp(other)

    (old,) = kept(glovebox)
    size = sum(path.stat().st_blocks * 512 for path in old.iterdir())
    repo.commit({"needs": "2"}, branch="main")
    assert stamp(glovebox.review(repo, REVIEW_LAYER_DISK=size * 3 // 2, **KEEP)) != stamp(one)
    assert len(kept(glovebox)) == 1 and not old.exists()


@pytest.mark.slow
def test_tools_are_shared_and_serve_a_change_to_what_setup_uses(glovebox, tmp_path):
    with Upstream() as registry:
        script = "#!/bin/sh\necho 9.9.9\n"
        manifest = {"name": "pnpm", "version": "9.9.9", "bin": {"pnpm": "pnpm"}}
        dist = {"tarball": f"{registry.url}/pnpm/-/pnpm-9.9.9.tgz"}
        index = {"dist-tags": {"latest": "9.9.9"}, "versions": {"9.9.9": manifest | {"dist": dist}}}
        package = tarred({"package/package.json": json.dumps(manifest), "package/pnpm": script})
        registry.pages = {
            "/pnpm": Page(json.dumps(index).encode()),
            "/pnpm/-/pnpm-9.9.9.tgz": Page(package),
        }
        base = config(setup="pnpm >version; cat needs >>version", checks={"test": "cat version"})

        def review(name):
            repo = changed_repo(tmp_path / name, base | {"needs": "old"}, {"needs": name})
            report = glovebox.review(repo, GATEWAY_NPM_URL=registry.url, **KEEP)
            assert (report["warm"], stamp(report)) == (False, f"9.9.9\n{name}")
            assert [step["name"] for step in report["steps"]] == ["tools", "setup"] * 2

        review("one")
        registry.pages = {}
        review("two")

        # With other tools on head, base must not have the kept ones: both meet today's registry.
        lock = {"package.json": '{"packageManager": "pnpm@9.9.9"}'}
        repo = changed_repo(tmp_path / "three", base | {"needs": "old"}, lock)
        report = glovebox.review(repo, GATEWAY_NPM_URL=registry.url, **KEEP)
        assert (report["checks"][0]["name"], report["checks"][0]["verdict"]) == ("tools", "failed")


@pytest.mark.slow
def test_a_push_warms_the_default_branch_and_no_pull_request_s(glovebox, github):
    repo = host(github, STAMPED[".github/glovebox.yml"], {"needs": "1"})
    with Service(glovebox, github, **KEEP) as service:

        def review(pull, event=None):
            service.settle(event or pull.event("opened"))
            return service.runs(pull)[-1]["report"]

        def push(branch):
            service.settle(push_event(repo, branch))

        branch_off(repo, "lower", {"needs": "2"})
        repo.open_pull("lower", draft=True)
        repo.source.commit({"a": "1"}, branch="upper")
        review(repo.open_pull("upper", "lower"))
        push("lower")
        assert kept(glovebox) == []

        advance_main(repo, {"needs": "3"})
        push("main")
        (layer,) = kept(glovebox)
        advance_main(repo, {"other": "1"})
        push("main")
        assert kept(glovebox) == [layer]

        pull = propose(repo)
        warm = review(pull)
        assert warm["warm"] and warm["checks"][0]["base"]["cached"]
        full = review(pull, pull.comment("/glovebox review full"))
        assert not full["warm"] and stamp(full) != stamp(warm)


@pytest.mark.slow
@pytest.mark.parametrize("reviews", [1, 2])
def test_the_checks_after_a_push_give_way_to_a_review(glovebox, github, reviews):
    repo = host(github, "checks: {test: '[ -e notes.txt ] || sleep 3000'}\nskip: {labels: [wip]}\n")
    with Service(glovebox, github, WORKER_REVIEWS=reviews, SANDBOX_MAX_VMS=3) as service:
        service.settle(propose(repo, labels=["wip"]).event("opened"))
        assert push_event(repo, "main").send() == 202
        wait_for(service.vms, "the push to be taken up")
        advance_main(repo, {"notes.txt": "quick"})
        pull = propose(repo, {"a": "1"})
        assert pull.event("opened").send() == 202
        wait_for(lambda: conclusions(pull) == ["success"], "the review")
        assert "a review goes first" in service.log


@pytest.mark.slow
def test_a_worker_that_stops_leaves_a_push_to_the_next(glovebox, github):
    repo = host(github, "checks: {test: sleep 3000}\nskip: {labels: [wip]}\n")
    with Service(glovebox, github) as service:
        service.settle(propose(repo, labels=["wip"]).event("opened"))
        assert push_event(repo, "main").send() == 202
        wait_for(service.vms, "the push to be taken up")
        assert service.stop() == 0
        assert [job["event"] for job in service.query("jobs", ["event"])] == ["push"]
