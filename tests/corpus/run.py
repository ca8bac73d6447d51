"""Reviews published projects that have no config: a harmless change, then a fault.

Each result is kept under build/corpus, and a project that has one is not run
again. Name projects to run just those, afresh.
"""

import argparse
import json
import tempfile
from pathlib import Path

from corpus.projects import PROJECTS
from support import product
from support.sources import published_repo, replace_once

RESULTS = product.BUILD / "corpus"
HOURS = 3600


def review(repo, branch, work):
    """The limits are the operator's, raised because the VMs may be emulated."""
    defaults = work / "defaults.yml"
    defaults.write_text("image: full\ntimeout: 1800\n")
    glovebox = product.Glovebox(work / branch, program=product.GLOVEBOX)
    return glovebox.review(
        repo,
        head=branch,
        DEFAULT_CONFIG=defaults,
        REVIEW_TIMEOUT=4 * HOURS,
        REVIEW_REPEAT_SECONDS=0,
        SANDBOX_MEMORY="2G",
        SANDBOX_DISK="8G",
    )


def try_project(project):
    with tempfile.TemporaryDirectory(dir=RESULTS) as folder:
        work = Path(folder)
        try:
            repo = published_repo(project.source, work / "repo")
        except AssertionError as error:
            return {"download_error": str(error)}
        repo.commit({project.path: (repo.path / project.path).read_bytes() + b"\n"}, branch="fine")
        replace_once(repo, project.path, project.old, project.new, "fault")
        return {branch: review(repo, branch, work) for branch in ("fine", "fault")}


def outcome(report):
    """The verdict of the check named test, or why there is none."""
    if report["status"] == "failed":
        return "review failed"
    checks = {check["name"]: check["verdict"] for check in report["checks"]}
    stopped = [f"{step} {checks[step]}" for step in ("setup", "build") if step in checks]
    return stopped[0] if stopped else checks.get("test", "nothing detected")


def cells(result):
    if result is None:
        return ["not tried", "", "", ""]
    if "download_error" in result:
        return ["download failed", "", "", ""]
    fine, fault = result["fine"], result["fault"]
    named = sum(len(check.get("tests", {}).get("broken", [])) for check in fault["checks"])
    seconds = f"{fine['duration_ms'] // 1000}, {fault['duration_ms'] // 1000}"
    return [outcome(fine), outcome(fault), str(named), seconds]


def print_table():
    print("| Project | Language | Harmless change | Fault | Tests named | Seconds |")
    print("| --- | --- | --- | --- | --- | --- |")
    right = 0
    for project in PROJECTS:
        path = RESULTS / f"{project.name}.json"
        row = cells(json.loads(path.read_text()) if path.exists() else None)
        right += row[:2] == ["passed", "broken"]
        print("|", " | ".join([project.name, project.language, *row]), "|")
    print(f"\n{right} of {len(PROJECTS)} read `passed` and then `broken`.")


def main():
    known = {project.name: project for project in PROJECTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROJECT", help=", ".join(known))
    parser.add_argument("--table", action="store_true", help="only print the results so far")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in known]:
        parser.error(f"no such project: {unknown[0]}")

    product.PATIENCE = 5 * HOURS
    RESULTS.mkdir(parents=True, exist_ok=True)
    missing = [name for name in known if not (RESULTS / f"{name}.json").exists()]
    for name in [] if args.table else args.names or missing:
        print(f"Reviewing {name}", flush=True)
        result = try_project(known[name])
        (RESULTS / f"{name}.json").write_text(json.dumps(result, indent=1))
    print_table()


if __name__ == "__main__":
    main()
