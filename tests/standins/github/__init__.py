"""A stand-in for GitHub, on loopback, which refuses what GitHub refuses.

    with GitHub(tmp_path / "github") as github:     # tls=True, api_prefix="/api/v3"
        start_the_service(**github.settings)        # GITHUB_*, and CA_FILE with TLS
        github.webhook_url = "http://127.0.0.1:8080/webhook"
        repo = github.add_repository(changed_repo(...), "acme/widgets")
        pull = repo.open_pull(fork=True)            # the branch change, into main
        assert pull.event("opened").send() == 202
        ...
        pull.reviews, pull.inline_comments, pull.summary, pull.check_runs

What a person does changes the state at once, and returns the `Delivery` that GitHub would send.
Nothing is sent until its `send()`, so a test chooses the order, and what is lost or doubled.

    pull.push({"a.c": "..."}), pull.sync(), pull.close(), pull.change("edited", title="...")
    pull.comment("/glovebox review"), pull.reply(inline_comment, "/glovebox ask why?")
    repo.rerun(check_run), repo.press(check_run, label), repo.rerun_suite(sha)
    repo.merge_group(sha), repo.rename("acme/new")
    github.installation.change("suspend"), github.event("ping")

maya has write permission and ada has admin; anyone else is a stranger (`repo.permissions`).

    github.faults.add("pulls/create-review", "502-after")    # faults.py lists the kinds
    github.faults.chaos(seed=1, rate=0.2)
    github.faults.before("checks/update", github.expire_tokens)
    github.calls("checks/create"), github.tokens             # what was asked for and issued

GitHub is a little behind by default, with new tokens and after events: see lag.py.

Every request and answer is checked against GitHub's OpenAPI description. Leaving the `with`
block fails if one did not fit.
"""

from .deliveries import Delivery
from .github import GitHub
from .octokit import webhook_examples

__all__ = ["Delivery", "GitHub", "webhook_examples"]
