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

from eval import cases, judge, reviewbench, score, statements
from eval.tape import Tape

PREFIX = "GLOVEBOX_"


def parse_arguments():
    parser = argparse.ArgumentParser(prog="make eval", description=__doc__)
    parser.add_argument("names", nargs="*", help="run only these cases")
    parser.add_argument("--cases", type=Path, default=cases.SHIPPED, metavar="FOLDER")
    parser.add_argument("--reports", type=Path, default=BUILD / "eval", metavar="FOLDER")
    parser.add_argument(
        "--clones", type=Path, metavar="FOLDER", help="ReviewBench's repositories, as OWNER_NAME"
    )
    parser.add_argument("--by-line", action="store_true", help="match by line, with no judge")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--record", type=Path, metavar="FOLDER", help="keep the models' replies")
    modes.add_argument("--replay", type=Path, metavar="FOLDER", help="use those, and no model")
    modes.add_argument("--rescore", action="store_true", help="score the reports that are there")
    arguments = parser.parse_args()
    reviews_anew = not arguments.replay and not arguments.rescore
    if reviews_anew and not os.environ.get(f"{PREFIX}LLM_PROVIDER"):
        parser.error(f"set {PREFIX}LLM_PROVIDER and the model's other settings, or use --replay")
    return arguments


def open_tape(name, arguments, settings):
    if arguments.replay:
        return Tape(arguments.replay / f"{name}.json")
    if arguments.record:
        return Tape(arguments.record / f"{name}.json", settings)
    return contextlib.nullcontext()


def review(case, arguments):
    if arguments.rescore:
        return json.loads((arguments.reports / f"{case.name}.json").read_bytes())
    given = {k.removeprefix(PREFIX): v for k, v in os.environ.items() if k.startswith(PREFIX)}
    with tempfile.TemporaryDirectory() as scratch, open_tape(case.name, arguments, given) as tape:
        command = [GLOVEBOX, "review", "--json", *case.build(Path(scratch))]
        settings = {PREFIX + name: value for name, value in tape.settings.items()} if tape else {}
        settings[PREFIX + "REVIEW_LAYER_HOURS"] = "0"  # no case is reviewed twice
        if tape:  # each run must ask the model the same
            settings[PREFIX + "REVIEW_AGENTS_WAIT"] = "1"
        done = subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE)
    if not done.stdout:
        raise cases.BadCase(f"{case.name}: glovebox made no report")
    arguments.reports.mkdir(parents=True, exist_ok=True)
    (arguments.reports / f"{case.name}.json").write_bytes(done.stdout)
    return json.loads(done.stdout)


def match(case, said, arguments, settings):
    claims = case.faults + case.false_alarms
    if arguments.by_line:
        return judge.by_line(claims, said), "lines"
    with open_tape(f"{case.name}.judge", arguments, settings) as tape:
        settings = settings | (tape.settings if tape else {})
        return judge.by_meaning(claims, said, settings), settings["LLM_MODEL"]


def load_cases(arguments):
    if not reviewbench.is_checkout(arguments.cases):
        return cases.load(arguments.cases, arguments.names)
    print(f"{reviewbench.CREDIT}\n")
    return reviewbench.load(arguments.cases, arguments.names, arguments.clones)


def evaluate(arguments):
    chosen = load_cases(arguments)
    settings = {} if arguments.by_line or arguments.replay else judge.settings_of(os.environ)
    total = Counter()
    models = set()
    judged = {}
    print(score.CASE_HEADING, flush=True)
    for case in chosen:
        report = review(case, arguments)
        said = statements.of_report(report)
        matches, matched_by = match(case, said, arguments, settings)
        judged[case.name] = score.judgements(case, said, matches)
        path = arguments.reports / f"{case.name}.judged.json"
        path.write_text(json.dumps(judged[case.name], indent=1))
        tally = score.tally(case, report, said, matches)
        total.update(tally)
        models |= {report["model"]} if "model" in report else set()
        print(score.case_row(case, report, tally), flush=True)
    replayed = ", replayed" if arguments.replay else ""
    labelled = "" if arguments.by_line else ", and so model-labelled"
    print(f"\n{score.losses(judged)}\n\n{score.fates(total)}\n")
    print(f"Model: {', '.join(sorted(models))}{replayed}. Matched by {matched_by}{labelled}.")
    print(f"Reports and judgements are in {arguments.reports}.\n")
    print(score.summary(total))
    return 1 if total["incomplete"] else 0


if __name__ == "__main__":
    try:
        sys.exit(evaluate(parse_arguments()))
    except (cases.BadCase, OSError) as flaw:
        print(f"eval: {flaw}", file=sys.stderr)
        sys.exit(2)
