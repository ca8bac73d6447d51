"""All that a review said about a change, whether or not it reached the author."""

import json
from dataclasses import dataclass

# From the farthest that a fault can come to the least far.
FATES = ("found", "rejected", "merged", "refuted", "not reported", "not seen")
FATE_OF_DROPPED = {"rejected": "rejected", "duplicate": "merged", "refuted": "refuted"}

TEXT_MAX = 1500


@dataclass
class Statement:
    fate: str  # of a fault that it describes
    text: str
    path: str | None = None
    lines: tuple = (0, 0)
    finding: dict | None = None  # if it is one that was kept


def claim(fate, path, first, last, title, body, finding=None):
    text = f"{path}:{last}: {title}\n{body[:TEXT_MAX]}"
    return Statement(fate, text, path, (first, last), finding)


def kept(report):
    for f in report["findings"]:
        if f["agent"] != "evidence":
            first = f.get("start_line", f["line"])
            yield claim("found", f["path"], first, f["line"], f["title"], f["body"], f)


def reports_made(report):
    steps = (step for agent in report.get("agents", []) for step in agent.get("steps", []))
    return [step["arguments"] for step in steps if step["tool"] == "report_finding"]


def dropped(report):
    """The report keeps only the title of these. The body is in the agent's call."""
    bodies = {made["title"].strip(): made["body"] for made in reports_made(report)}
    for d in report["dropped"]:
        fate = FATE_OF_DROPPED.get(d["reason"], "not reported")
        yield claim(fate, d["path"], d["line"], d["line"], d["title"], bodies.get(d["title"], ""))


def asides(report):
    """What an agent wrote or tried, apart from the reports that the host took."""
    listed = {entry["title"] for entry in report["findings"] + report["dropped"]}
    for made in reports_made(report):
        if made["title"].strip() not in listed:
            line = made["line"]
            yield claim("not reported", made["path"], line, line, made["title"], made["body"])
    for agent in report.get("agents", []):
        if agent["name"] == "sceptic":
            continue
        for key in ("summary", "words"):
            if agent.get(key):
                yield Statement("not reported", f"A reviewer's remark: {agent[key]}")
        for step in agent.get("steps", []):
            if step["tool"] in ("run", "compare", "write_file"):
                tried = json.dumps(step["arguments"], ensure_ascii=False)[:TEXT_MAX]
                yield Statement("not reported", f"A reviewer's experiment: {tried}")


def of_report(report):
    return [*kept(report), *dropped(report), *asides(report)]
