"""Reads cases from a checkout of ReviewBench: https://github.com/review-bench/ReviewBench.

Its pull requests and labels are its authors' work, and none of them is kept in this repository.
"""

import json
import re

from eval.cases import SEVERITIES, BadCase, Case, Fault, choose

CREDIT = "Cases and labels: ReviewBench, https://github.com/review-bench/ReviewBench (MIT licence)."
MIRROR = "https://github.com/review-bench"
MANIFESTS = ("corpus/manifest.json", "corpus/test/test.json")


def is_checkout(folder):
    return (folder / "golden").is_dir()


def read_manifests(folder):
    """The pull requests' titles and descriptions, by their number and head."""
    pulls = {}
    for path in (folder / name for name in MANIFESTS if (folder / name).exists()):
        try:
            entries = json.loads(path.read_text(encoding="utf-8"))
            pulls |= {(int(entry["pr_number"]), entry["head"]): entry for entry in entries}
        except (ValueError, TypeError, KeyError) as flaw:
            raise BadCase(f"{path}: {flaw!r}") from flaw
    return pulls


def fault_of(label):
    if label["tp_fp"] not in ("tp", "fp") or label["severity"] not in SEVERITIES:
        raise ValueError(f"unknown label {label['tp_fp']}, {label['severity']}")
    lines = [[label["start_line"], label["end_line"]]]
    return Fault(label["file"], lines, label["message"], severity=label["severity"])


def repository_of(url, clones):
    """The benchmark's mirror keeps commits that the original may have lost."""
    named = re.fullmatch(r"https://github\.com/([\w.-]+)/([\w.-]+?)(\.git)?/?", url)
    if not named:
        raise ValueError(f"{url} is no repository on GitHub")
    name = f"{named[1]}_{named[2]}"
    return str(clones.resolve() / name) if clones else f"{MIRROR}/{name}.git"


def read(path, pulls, clones):
    try:
        golden = json.loads(path.read_text(encoding="utf-8"))
        pull, labels = golden["pr"], golden["findings"]
        about = pulls.get((int(pull["pr_number"]), pull["head"]), {})
        return Case(
            path.stem,
            path.parent,
            pull["base"],
            pull["head"],
            repository=repository_of(pull["repo"], clones),
            title=about.get("title"),
            description=about.get("body"),
            faults=[fault_of(label) for label in labels if label["tp_fp"] != "fp"],
            false_alarms=[fault_of(label) for label in labels if label["tp_fp"] == "fp"],
        )
    except (ValueError, TypeError, KeyError) as flaw:
        raise BadCase(f"{path}: {flaw!r}") from flaw


def load(folder, names=(), clones=None):
    pulls = read_manifests(folder)
    return [read(path, pulls, clones) for path in choose(folder / "golden", "*.json", names)]
