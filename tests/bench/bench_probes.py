"""What each probe costs on published projects, against their plain tests.

It needs the default image and the projects' registries.
"""

import argparse
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from bench_review import review
from corpus.projects import PROJECTS
from support.product import BUILD, GLOVEBOX, Glovebox
from support.sources import published_repo

NAMES = ["jsmn", "six", "deep-is"]
SETTINGS = {
    "IMAGE_DIR": BUILD / "images",
    "SANDBOX_MEMORY": "2G",
    "SANDBOX_MAX_VMS": 3,  # so that one command runs at a time
    "GATEWAY_CONDA_URL": None,
    "REVIEW_LAYER_HOURS": 0,
    "REVIEW_PROBE_SECONDS": 3000,
    "REVIEW_TIMEOUT": 30000,
}


def change_of(project, source):
    """A comment on each line with an `if`, so that the lines are the project's own, and a new
    file, which is what `package` waits for."""
    comment = "# seen" if project.language == "Python" else "// seen"
    edited = re.sub(r"^\s*(} else )?if\b.*[:{]$", rf"\g<0>  {comment}", source, flags=re.MULTILINE)
    change = {project.path: edited}
    if project.language in ("Python", "Node"):
        change[str(Path(project.path).with_stem("added"))] = comment + "\n"
    return change


def measure(glovebox, folder, project):
    repo = published_repo(project.source, folder)
    repo.commit(change_of(project, (repo.path / project.path).read_text()), branch="change")
    report = review(glovebox, repo, **SETTINGS)
    tests = sum(check["head"]["duration_ms"] for check in report["checks"]) / 1000
    print(f"{project.name} ({project.language}): its tests take {tests:.1f} s")
    for probe in report.get("probes", []):
        seconds = probe["duration_ms"] / 1000
        print(
            f"  {probe['name']}: {seconds:.1f} s, {seconds / tests:.1f} times; {probe['summary']}"
        )
    print(f"  findings: {[finding['title'] for finding in report['findings']]}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--projects", nargs="*", choices=NAMES, default=NAMES)
    arguments = parser.parse_args()
    if not (BUILD / "images/default").exists():
        print("The probes are left out: run `make image` first.")
        return
    with TemporaryDirectory() as folder:
        glovebox = Glovebox(Path(folder) / "data", GLOVEBOX)
        for project in PROJECTS:
            if project.name in arguments.projects:
                measure(glovebox, Path(folder) / project.name, project)


if __name__ == "__main__":
    main()
