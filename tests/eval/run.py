"""Reviews each case with the model that the GLOVEBOX_LLM_ settings name, and scores the results."""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from support.product import BUILD, GLOVEBOX

from eval import cases, score
from eval.tape import Tape

PREFIX = "GLOVEBOX_"


def parse_arguments():
    parser = argparse.ArgumentParser(prog="make eval", description=__doc__)
    parser.add_argument("names", nargs="*", help="run only these cases")
    parser.add_argument("--cases", type=Path, default=cases.SHIPPED, metavar="FOLDER")
    parser.add_argument("--reports", type=Path, default=BUILD / "eval", metavar="FOLDER")
    tapes = parser.add_mutually_exclusive_group()
    tapes.add_argument("--record", type=Path, metavar="FOLDER", help="keep the model's replies")
    tapes.add_argument("--replay", type=Path, metavar="FOLDER", help="use those, and no model")
    arguments = parser.parse_args()
    if not arguments.replay and not os.environ.get(f"{PREFIX}LLM_PROVIDER"):
        parser.error(f"set {PREFIX}LLM_PROVIDER and the model's other settings, or use --replay")
    return arguments


def open_tape(case, arguments):
    if arguments.replay:
        return Tape(arguments.replay / f"{case.name}.json")
    if arguments.record:
        given = {k.removeprefix(PREFIX): v for k, v in os.environ.items() if k.startswith(PREFIX)}
        return Tape(arguments.record / f"{case.name}.json", given)
    return contextlib.nullcontext()


def review(case, arguments):
    with tempfile.TemporaryDirectory() as scratch, open_tape(case, arguments) as tape:
        command = [GLOVEBOX, "review", "--json", *case.build(Path(scratch))]
        settings = {PREFIX + name: value for name, value in tape.settings.items()} if tape else {}
        done = subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE)
    if not done.stdout:
        raise cases.BadCase(f"{case.name}: glovebox made no report")
    arguments.reports.mkdir(parents=True, exist_ok=True)
    (arguments.reports / f"{case.name}.json").write_bytes(done.stdout)
    return json.loads(done.stdout)


def evaluate(arguments):
    chosen = cases.load(arguments.cases, arguments.names)
    total = Counter()
    models = set()
    print(score.CASE_HEADING, flush=True)
    for case in chosen:
        report = review(case, arguments)
        tally = score.tally(case, report)
        total.update(tally)
        models |= {report["model"]} if "model" in report else set()
        print(score.case_row(case, report, tally), flush=True)
    replayed = ", replayed" if arguments.replay else ""
    print(f"\nModel: {', '.join(sorted(models))}{replayed}. Reports are in {arguments.reports}.\n")
    print(score.summary(total))
    return 1 if total["incomplete"] else 0


if __name__ == "__main__":
    try:
        sys.exit(evaluate(parse_arguments()))
    except (cases.BadCase, OSError) as flaw:
        print(f"eval: {flaw}", file=sys.stderr)
        sys.exit(2)
