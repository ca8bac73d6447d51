"""Precision, recall and the rest, from reports and labels."""

from collections import Counter

NEARBY_LINES = 3


def points_at(finding, fault):
    first = finding.get("start_line", finding["line"]) - NEARBY_LINES
    last = finding["line"] + NEARBY_LINES
    near = any(first <= end and start <= last for start, end in fault.lines)
    return finding["path"] == fault.path and near


def tally(case, report):
    """A review that failed has missed every fault: it is never left out."""
    findings = [finding for finding in report["findings"] if finding["agent"] != "evidence"]
    proven = [finding for finding in findings if finding["proof"] != "unproven"]

    def right(some):
        return sum(any(points_at(finding, fault) for fault in case.faults) for finding in some)

    return Counter(
        cases=1,
        incomplete=report["status"] != "completed",
        clean=not case.faults,
        quiet=not case.faults and not findings and report["status"] == "completed",
        faults=len(case.faults),
        found=sum(any(points_at(f, fault) for f in findings) for fault in case.faults),
        findings=len(findings),
        right=right(findings),
        proven=len(proven),
        proven_right=right(proven),
        tokens=report["usage"]["input_tokens"] + report["usage"]["output_tokens"],
        dollars=report["usage"].get("cost_usd", 0),
        seconds=report.get("duration_ms", 0) / 1000,
    )


def share(part, whole):
    return f"{part / whole:.0%} ({part} of {whole})" if whole else "none to measure"


CASE_HEADING = (
    "| Case | Status | Faults found | Findings | Right | Proven | Tokens | Seconds |\n"
    "| --- | --- | --- | --- | --- | --- | --- | --- |"
)


def case_row(case, report, t):
    cells = [case.name, report["status"], f"{t['found']} of {t['faults']}", t["findings"]]
    cells += [t["right"], t["proven"], f"{t['tokens']:,}", f"{t['seconds']:.0f}"]
    return f"| {' | '.join(map(str, cells))} |"


def summary(t):
    rows = {
        "Precision": share(t["right"], t["findings"]),
        "Precision of proven findings": share(t["proven_right"], t["proven"]),
        "Recall": share(t["found"], t["faults"]),
        "Findings with proof": share(t["proven"], t["findings"]),
        "Clean changes with no finding": share(t["quiet"], t["clean"]),
        "Reviews that were partial or failed": share(t["incomplete"], t["cases"]),
        "Tokens for each review": f"{t['tokens'] / t['cases']:,.0f}",
        "Seconds for each review": f"{t['seconds'] / t['cases']:.0f}",
    }
    if t["dollars"]:
        rows["Dollars for each review"] = f"{t['dollars'] / t['cases']:.2f}"
    lines = [f"| {name} | {value} |" for name, value in rows.items()]
    return "\n".join(["| Measure | Result |", "| --- | --- |", *lines])
