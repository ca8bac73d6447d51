"""`make demo`: one pull request, from the signed webhook to the posted review."""

import os
import re
import sys
import tempfile
import threading
from pathlib import Path

from demo import sample
from standins.github import GitHub
from standins.model import Model
from support.product import GLOVEBOX, Glovebox
from support.repos import changed_repo
from support.service import Service


def say(text):
    print(text, file=sys.stderr, flush=True)


def own_model_settings():
    prefix = "GLOVEBOX_"
    found = {k: v for k, v in os.environ.items() if k.startswith(prefix + "LLM_")}
    return {name.removeprefix(prefix): value for name, value in found.items()}


def show(heading, markdown):
    without_markers = re.sub(r"^<!--.*-->\n*", "", markdown, flags=re.MULTILINE)
    print(f"\n======== {heading}\n\n{without_markers.strip()}")


def show_posted(pull):
    for check in pull.check_runs:
        show(f"Check run: {check['conclusion']}", check["output"]["title"])
    if pull.summary:
        show("Summary comment", pull.summary)
    for review in pull.reviews:
        show(f"Review: {review['state']}", review["body"])
    for comment in pull.inline_comments:
        show(f"Comment on {comment['path']}, line {comment['line']}", comment["body"])


def follow_check(pull, done):
    """Shows what someone who watches the check on GitHub would see."""
    shown = None
    while not done.wait(0.2):
        checks = pull.check_runs
        title = checks and (checks[-1].get("output") or {}).get("title")
        if title and title != shown:
            say(f"  check: {(shown := title)}")


def review(folder, model_settings):
    glovebox = Glovebox(folder / "data", GLOVEBOX)
    source = changed_repo(folder / "repo", sample.BASE, sample.CHANGE)
    with (
        GitHub(folder / "github") as github,
        Service(glovebox, github, **model_settings) as service,
    ):
        pull = github.add_repository(source).open_pull(fork=True, title=sample.TITLE)
        say(f'A stranger opens "{sample.TITLE}". The webhook goes to {service.url}.')
        done = threading.Event()
        threading.Thread(target=follow_check, args=(pull, done), daemon=True).start()
        service.settle(pull.event("opened"))
        done.set()
        if service.states() != ["completed"]:
            say(service.log)
        show_posted(pull)
        return service.states() == ["completed"]


def main():
    say("GitHub is a stand-in on loopback. The VMs are real, and emulated if there is no KVM.")
    with tempfile.TemporaryDirectory(prefix="glovebox-demo-") as folder, Model() as scripted:
        settings = own_model_settings()
        if "LLM_PROVIDER" not in settings:
            say("The model is scripted. Set the GLOVEBOX_LLM_ settings to ask a real one.")
            sample.script(scripted)
            settings = scripted.settings
        return 0 if review(Path(folder), settings) else 1


if __name__ == "__main__":
    sys.exit(main())
