"""What kept layers save a review, and how soon it asks the model.

The published projects need the default image and their registries.
"""

import argparse
import json
import shutil
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from corpus.projects import PROJECTS
from standins.model import Model
from support.product import BUILD, GLOVEBOX, Glovebox
from support.repos import changed_repo, config
from support.sources import published_repo

# Projects of the corpus, and how a comment starts in each.
PUBLISHED = {"toolz": "#", "deep-is": "//", "go-humanize": "//"}
AS_SHIPPED = {"REVIEW_LAYER_HOURS": None, "REVIEW_AGENTS_WAIT": None}


def review(glovebox, repo, *options, head="change", **settings):
    """The report, with the time that its caller has waited. No test's patience limits it."""
    command = [GLOVEBOX, "review", "--repo", repo, "--base", "main", "--head", head, "--json"]
    start = time.monotonic()
    env = glovebox.env(**AS_SHIPPED | settings)
    done = subprocess.run([*command, *options], env=env, stdout=subprocess.PIPE, check=False)
    report = json.loads(done.stdout) | {"start": start, "seconds": time.monotonic() - start}
    assert report["status"] == "completed", report.get("error") or report["notes"]
    return report


def row(measure, seconds, against):
    print(f"| {measure} | {seconds:.1f} s against {against:.1f} s: {seconds / against:.2f} |")


def made_up(folder, setup_seconds):
    glovebox = Glovebox(folder / "data", GLOVEBOX)
    instant = changed_repo(folder / "instant", config(setup="true", checks="true"), {"a": "1"})
    review(glovebox, instant, "--cold")  # boots the template, and finds the registries

    base = config(setup=f"sleep {setup_seconds}", checks="true")
    repo = changed_repo(folder / "repo", base, {"a.c": "int a;\n"})
    first = review(glovebox, repo)
    repo.commit({"a.c": "int b;\n"})
    later = review(glovebox, repo)
    assert later["warm"]
    row("A later review against the first", later["seconds"], first["seconds"])

    # With no step, no check and no model, all that is left is to fetch, diff and plan.
    bare = changed_repo(folder / "bare", config(checks={}), {"a.c": "int a;\n"})
    planning = next(vm for vm in review(glovebox, bare)["vms"] if vm["purpose"] == "plan")
    with Model() as model:
        asked = review(glovebox, repo, **model.settings)
        waited = min(request.at for request in model.requests) - asked["start"]
    row(
        "The first request to the model, against the fetch and the diff",
        waited,
        planning["start_ms"] / 1000,
    )


def in_container(glovebox, repo, image, settings):
    """Seconds for the plan's commands in a second container, with the first one's caches."""
    plan = json.loads(glovebox.run("plan", "--repo", repo, "--json", **settings).stdout)
    commands = [part["command"] for part in plan["steps"] + plan["checks"]]
    script = "cp -r /source/. .\n" + "\n".join(f"(\n{command}\n)" for command in commands)
    options = [f"--env={name}={value}" for name, value in plan["env"].items()]
    with TemporaryDirectory() as caches:
        for name in [".cache", ".npm", "go"]:
            options.append(f"--volume={caches}/{name}:/root/{name}")
        options += [f"--volume={repo}:/source:ro", "--workdir=/work/repo"]
        for _ in range(2):
            start = time.monotonic()
            command = ["docker", "run", "--rm", *options, image, "bash", "-ec", script]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - start


def published(folder, project, container):
    glovebox = Glovebox(folder / "data", GLOVEBOX)
    settings = {"IMAGE_DIR": BUILD / "images", "SANDBOX_MEMORY": "2G", "GATEWAY_CONDA_URL": None}
    repo = published_repo(project.source, folder / "repo")
    source = (repo.path / project.path).read_text()

    def of_new_change(*options):
        comment = f"{PUBLISHED[project.name]} {time.time()}\n"
        repo.commit({project.path: source + comment}, branch="change")
        return review(glovebox, repo, *options, **settings)

    of_new_change()
    warm, cold = of_new_change(), of_new_change("--cold")
    name = (
        f"{project.name} ({project.language}), {'warm' if warm['warm'] else 'with no base layer'}"
    )
    checks = sum(check["head"]["duration_ms"] for check in warm["checks"]) / 1000
    row(f"{name}, against its checks alone", warm["seconds"], checks)
    row(f"{name}, against cold", warm["seconds"], cold["seconds"])
    if container:
        seconds = in_container(glovebox, repo, container, settings)
        row(f"{name}, against a fresh container", warm["seconds"], seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--setup-seconds", type=int, default=60)
    parser.add_argument("--projects", nargs="*", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--container", metavar="IMAGE", help="a Docker image to compare with")
    arguments = parser.parse_args()
    if arguments.container and not shutil.which("docker"):
        parser.error("--container needs docker")
    with TemporaryDirectory() as folder:
        made_up(Path(folder), arguments.setup_seconds)
    if not (BUILD / "images/default").exists():
        print("The published projects are left out: run `make image` first.")
        return
    for project in PROJECTS:
        if project.name in arguments.projects:
            with TemporaryDirectory() as folder:
                published(Path(folder), project, arguments.container)


if __name__ == "__main__":
    main()
