"""What kept layers save a review, and how soon it asks the model.

The published projects need the default image and their registries.
"""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

from standins.model import Model
from support.product import BUILD, GLOVEBOX, Glovebox
from support.repos import changed_repo, config
from support.sources import published_repo

AS_SHIPPED = {"REVIEW_LAYER_HOURS": None, "REVIEW_AGENTS_WAIT": None}
REAL = {"IMAGE_DIR": BUILD / "images", "SANDBOX_MEMORY": "2G"}


class Published(NamedTuple):
    source: str
    path: str  # of a file that all its tests depend on
    addition: str  # a statement, with room for a number
    checks: dict | None = None  # in place of those that are detected


# The image's Node knows the method QUERY, but cannot serve it. The other tests that are left out
# set time limits of their own, which an emulator misses.
MOCHA = {"test": "npm test -- --timeout 60000 --invert --grep 'QUERY|stack overflow'"}


PUBLISHED = {
    "flask": Published("sdist:flask@3.1.3", "src/flask/app.py", "\n\n_CHANGE = {}\n"),
    "express": Published(
        "debian:node-express@trixie", "lib/utils.js", "\nexports.change = {};\n", MOCHA
    ),
    "cobra": Published("go:github.com/spf13/cobra@v1.8.1", "command.go", "\nconst Change = {}\n"),
}


def review(glovebox, repo, *options, **settings):
    """The report, with the time that its caller has waited and that of each line of progress."""
    command = [GLOVEBOX, "review", "--repo", repo, "--base", "main", "--head", "change"]
    command += ["--json", "--progress", *options]
    env = glovebox.env(**AS_SHIPPED | settings)
    with TemporaryFile() as out:
        start = time.monotonic()
        with subprocess.Popen(command, env=env, stdout=out, stderr=subprocess.PIPE) as process:
            progress = [(time.monotonic() - start, line.decode()) for line in process.stderr]
        times = {"start": start, "seconds": time.monotonic() - start, "progress": progress}
        out.seek(0)
        report = json.load(out) | times
    assert report["status"] == "completed", report.get("error") or report["notes"]
    return report


def row(measure, seconds, against):
    print(f"| {measure} | {seconds:.2f} s against {against:.2f} s: {seconds / against:.2f} |")


def made_up(folder, setup_seconds, rounds):
    glovebox = Glovebox(folder / "data", GLOVEBOX)
    instant = changed_repo(folder / "instant", config(setup="true", checks="true"), {"a": "1"})
    review(glovebox, instant, "--cold")  # boots the template, and finds the registries

    source = "int sum(int a)\n{{\n    return a + {};\n}}\n"
    base = config(setup=f"sleep {setup_seconds}", checks="true") | {"a.c": source.format(0)}
    repo = changed_repo(folder / "repo", base, {"a.c": source.format(1)})
    bare = changed_repo(folder / "bare", base | config(checks={}), {"a.c": source.format(1)})
    first = review(glovebox, repo)
    later, asked, alone = [], [], []
    for number in range(rounds):
        repo.commit({"a.c": source.format(number + 2)})
        report = review(glovebox, repo)
        assert report["warm"]
        later.append(report["seconds"])
        with Model() as model:
            start = review(glovebox, repo, **model.settings)["start"]
            asked.append(min(request.at for request in model.requests) - start)
        # With no layer and no model, nothing runs beside the fetch and the diff.
        progress = review(glovebox, bare, "--cold")["progress"]
        alone.append(next(at for at, line in progress if "Planning" in line))
    row("A later review against the first", statistics.median(later), first["seconds"])
    row(
        "The first request to the model, against the fetch and the diff alone",
        statistics.median(asked),
        statistics.median(alone),
    )


def of_new_change(glovebox, repo, project, *options):
    source = repo.git("show", f"main:{project.path}") + "\n"
    repo.commit({project.path: source + project.addition.format(int(time.time()))}, branch="change")
    report = review(glovebox, repo, *options, **REAL)
    assert {check["verdict"] for check in report["checks"]} == {"passed"}, report["checks"]
    return report


def checks_seconds(report):
    """A check's time is that of its command, in a VM that has been prepared and started.
    Checks run side by side, so the longest counts."""
    return max(check["head"]["duration_ms"] for check in report["checks"]) / 1000


def without_build(glovebox, repo, project):
    """The same layer serves, and the checks compile what the change affects."""
    repo.git("checkout", "-q", "main")
    repo.commit(config(build="", **({"checks": project.checks} if project.checks else {})))
    repo.git("checkout", "-qB", "change")
    report = of_new_change(glovebox, repo, project)
    assert report["warm"]
    return report


def imported(project, path):
    """With no workflow, since not every archive has them. Its toolchains are the image's."""
    repo = published_repo(project.source, path)
    repo.git("rm", "-rq", "--ignore-unmatch", ".github/workflows")
    repo.commit(config(checks=project.checks) if project.checks else {})
    return repo


def published(folder, name):
    glovebox, project = Glovebox(folder / "data", GLOVEBOX), PUBLISHED[name]
    repo = imported(project, folder / "repo")
    of_new_change(glovebox, repo, project)  # builds the layers, and runs the checks on base
    warm = of_new_change(glovebox, repo, project)
    cold = of_new_change(glovebox, repo, project, "--cold")
    builds = any(step["name"] == "build" for step in warm["steps"])
    alone = without_build(glovebox, repo, project) if builds else warm
    name += ", warm" if warm["warm"] else ", with no base layer"
    row(f"{name}, against its checks alone", warm["seconds"], checks_seconds(alone))
    row(f"{name}, against cold", warm["seconds"], cold["seconds"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--setup-seconds", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--projects", nargs="*", choices=PUBLISHED, default=list(PUBLISHED))
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        made_up(Path(folder), arguments.setup_seconds, arguments.rounds)
    if not (BUILD / "images/default").exists():
        print("The published projects are left out: run `make image` first.")
        return
    for name in arguments.projects:
        with TemporaryDirectory() as folder:
            published(Path(folder), name)


if __name__ == "__main__":
    main()
