"""Fills in what a test leaves out of a report or a request, since their decoders are strict."""

RUN = {"exit_code": 0, "timed_out": False, "output": ""}
FINDING = {
    "agent": "correctness",
    "title": "",
    "body": "",
    "in_diff": False,
    "severity": "high",
    "proof": "unproven",
    "confirmed": True,
    "fingerprint": "",
    "repeated": False,
    "reproducer_head?": RUN,
    "reproducer_base?": RUN,
}
SIDE = {"runs": 1, "failures": 0, "exit_code": 0, "duration_ms": 0}
CHECK = {"command": "", "summary": "", "head": SIDE, "base?": SIDE | {"cached": False}}
REPORT = {
    "version": 1,
    "base": None,
    "head": None,
    "notes": [],
    "files": [],
    "checks": [CHECK],
    "findings": [FINDING],
    "dropped": [{"line": 0}],
    "refused_egress": [{"on_base_too": False}],
    "usage": {"input_tokens": 0, "output_tokens": 0},
    "vms": [],
    "steps?": [{"side": "head", "duration_ms": 0}],
    "commands?": [RUN],
    "new_tests?": {"files": [], "verdict": "fail_on_base", "check": "test", "tests": []},
    "run?": RUN | {"command": "", "duration_ms": 0},
}
PULL = {
    "number": 1,
    "title": "",
    "body": "",
    "author": "sam",
    "labels": [],
    "head_ref": "change",
    "base_ref": "main",
    "draft": False,
    "fork": False,
}
REQUEST = {"kind": "review", "commanded": False, "pull?": PULL, "earlier?": {"findings": [FINDING]}}


def complete(given, usual):
    """A key of `usual` that ends in ? is filled in only where it is given.

    A list in `usual` shows one item. None in `given` leaves the key out.
    """
    if isinstance(usual, list):
        return [complete(item, usual[0]) if usual else item for item in given or []]
    if not isinstance(usual, dict):
        return usual if given is None else given
    given = {key: value for key, value in (given or {}).items() if value is not None}
    for key, value in usual.items():
        name = key.removesuffix("?")
        if name == key or name in given:
            given[name] = complete(given.get(name), value)
    return given
