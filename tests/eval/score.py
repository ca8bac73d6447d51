"""Precision, recall and the rest, from reports and labels."""

from collections import Counter

from eval.statements import FATES


def is_inline(finding):
    """By the default of `comments`."""
    grave = finding["confirmed"] and finding["severity"] == "high"
    return (finding["proof"] != "unproven" or grave) and "arguable" not in finding


def fate_of(matched, statements):
    return min((statements[i].fate for i in matched), key=FATES.index, default="not seen")


def tally(case, report, statements, matches):
    """`matches` is from the judge, for the case's faults and then its false alarms.

    A review that failed has missed every fault: it is never left out.
    """
    true, false = matches[: len(case.faults)], matches[len(case.faults) :]
    fates = [fate_of(matched, statements) for matched in true]
    serious = [
        fate for fault, fate in zip(case.faults, fates, strict=True) if fault.severity != "low"
    ]
    findings = {i: s.finding for i, s in enumerate(statements) if s.finding}
    proven = {i for i, finding in findings.items() if finding["proof"] != "unproven"}
    inline = {i for i, finding in findings.items() if is_inline(finding)}
    right = set().union(*true) & set(findings)
    by_host = [f for f in report["findings"] if f["agent"] == "evidence"]
    is_whole_and_clean = not case.faults and report["status"] == "completed"
    return Counter(
        {f"fate {fate}": fates.count(fate) for fate in FATES}
        | {f"serious {fate}": serious.count(fate) for fate in FATES},
        cases=1,
        incomplete=report["status"] != "completed",
        clean=not case.faults,
        quiet=is_whole_and_clean and not findings,
        no_inline=is_whole_and_clean and not inline and not any(map(is_inline, by_host)),
        faults=len(fates),
        serious=len(serious),
        findings=len(findings),
        right=len(right),
        known_wrong=len(set().union(*false) & set(findings) - right),
        proven=len(proven),
        proven_right=len(proven & right),
        inline=len(inline),
        inline_right=len(inline & right),
        input_tokens=report["usage"]["input_tokens"],
        tokens=report["usage"]["input_tokens"] + report["usage"]["output_tokens"],
        dollars=report["usage"].get("cost_usd", 0),
        seconds=report.get("duration_ms", 0) / 1000,
    )


def judgements(case, statements, matches):
    """For each known fault: its fate, and the statements that it rests on."""
    return [
        {
            "path": fault.path,
            "line": fault.lines[0][0],
            "severity": fault.severity,
            "what": fault.what,
            "fate": fate_of(matched, statements),
            "statements": [statements[i].text for i in sorted(matched)],
        }
        for fault, matched in zip(case.faults, matches, strict=False)
    ]


def share(part, whole):
    return f"{part / whole:.0%} ({part} of {whole})" if whole else "none to measure"


CASE_HEADING = (
    "| Case | Status | Faults found | Findings | Right | Proven | Tokens | Seconds |\n"
    "| --- | --- | --- | --- | --- | --- | --- | --- |"
)


def case_row(case, report, t):
    cells = [case.name, report["status"], f"{t['fate found']} of {t['faults']}", t["findings"]]
    cells += [t["right"], t["proven"], f"{t['tokens']:,}", f"{t['seconds']:.0f}"]
    return f"| {' | '.join(map(str, cells))} |"


def summary(t):
    rows = {
        "Precision": share(t["right"], t["findings"]),
        "Precision of proven findings": share(t["proven_right"], t["proven"]),
        "Precision of inline findings": share(t["inline_right"], t["inline"]),
        "Findings that are known to be false": share(t["known_wrong"], t["findings"]),
        "Recall": share(t["fate found"], t["faults"]),
        "Recall of high and medium faults": share(t["serious found"], t["serious"]),
        "Findings with proof": share(t["proven"], t["findings"]),
        "Clean changes with no finding": share(t["quiet"], t["clean"]),
        "Clean changes with no inline comment": share(t["no_inline"], t["clean"]),
        "Reviews that were partial or failed": share(t["incomplete"], t["cases"]),
        "Input tokens for each review": f"{t['input_tokens'] / t['cases']:,.0f}",
        "Tokens for each review": f"{t['tokens'] / t['cases']:,.0f}",
        "Seconds for each review": f"{t['seconds'] / t['cases']:.0f}",
    }
    if t["dollars"]:
        rows["Dollars for each review"] = f"{t['dollars'] / t['cases']:.2f}"
    lines = [f"| {name} | {value} |" for name, value in rows.items()]
    return "\n".join(["| Measure | Result |", "| --- | --- |", *lines])


def fates(t):
    rows = [f"| {fate} | {t[f'fate {fate}']} | {t[f'serious {fate}']} |" for fate in FATES]
    return "\n".join(["| Fate | Faults | High and medium |", "| --- | --- | --- |", *rows])


def losses(judged):
    """`judged` holds each case's judgements, by its name."""
    rows = ["| Case | Lost fault | Severity | Fate |", "| --- | --- | --- | --- |"]
    for name, faults in judged.items():
        for fault in (fault for fault in faults if fault["fate"] != "found"):
            words = " ".join(f"{fault['path']}:{fault['line']} {fault['what']}".split())[:100]
            shown = "".join(c if c.isprintable() and c != "|" else " " for c in words)
            rows.append(f"| {name} | {shown} | {fault['severity']} | {fault['fate']} |")
    return "\n".join(rows)
