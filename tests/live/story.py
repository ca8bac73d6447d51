"""One pull request that breaks a check and then mends it, through the running service."""

import json

from live.scratch import Skip

# Within the hour that a token lasts.
REVIEW_PATIENCE = 3000

FILE = "sum.sh"
ADDS, SUBTRACTS = (f"# Prints the sum of two numbers.\necho $(($1 {sign} $2))\n" for sign in "+-")
CONFIG = {
    "setup": "",
    "build": "",
    "checks": {"test": 'test "$(sh sum.sh 2 1)" = 3'},
    "agents": ["correctness"],
    "probes": [],
}


class Story:
    """`glovebox` runs a command with the service's settings, and gives its output."""

    def __init__(self, scratch, glovebox):
        self.scratch, self.glovebox, self.person = scratch, glovebox, scratch.person
        self.bot = scratch.app("GET", "/app")["slug"] + "[bot]"
        self.earlier = {attempt["id"] for attempt in self.attempts()}
        base = {".github/glovebox.yml": json.dumps(CONFIG), FILE: ADDS}
        pull = scratch.propose("sum", "Tidy the sum", base, {FILE: SUBTRACTS})
        self.number, self.branch, self.head = (
            pull["number"],
            pull["head"]["ref"],
            pull["head"]["sha"],
        )
        self.summary = self.thread = self.opened = self.checks_token = None

    def attempts(self):
        return self.scratch.app("GET", "/app/hook/deliveries?per_page=100")

    def by_bot(self, path):
        listed = self.person("GET", f"{path}?per_page=100")
        return [item for item in listed if item["user"]["login"] == self.bot]

    def comments(self):
        return self.by_bot(f"/issues/{self.number}/comments")

    def inline_comments(self):
        return self.by_bot(f"/pulls/{self.number}/comments")

    def checks(self):
        """A person's token may be unable to read them."""
        reader = self.scratch.bearing(self.checks_token)
        return reader("GET", f"/commits/{self.head}/check-runs?check_name=glovebox&filter=all")[
            "check_runs"
        ]

    def conclusion(self):
        self.checks_token = self.scratch.mint(checks="read").json["token"]
        (check,) = self.scratch.wait(
            lambda: [c for c in self.checks() if c["conclusion"]], "the check", REVIEW_PATIENCE
        )
        return check["conclusion"], check["output"]["title"]

    def await_reaction(self, path):
        self.scratch.wait(lambda: self.by_bot(f"{path}/reactions"), "a reaction")

    def delivery(self):
        """GitHub's signed delivery arrives, and its list gives the action and our 202."""

        def opened():
            new = [a for a in self.attempts() if a["id"] not in self.earlier]
            return [a for a in new if (a["event"], a["action"]) == ("pull_request", "opened")]

        self.opened = self.scratch.wait(opened, "the delivery")[0]
        status = self.opened["status_code"]
        assert status == 202, f"it got {status}; does the App's webhook URL lead here?"

    def review(self):
        """A narrow token fetches the commits, and a broken change gets one failed check."""
        conclusion, title = self.conclusion()
        assert conclusion == "failure", f"{conclusion}: {title}"
        return title

    def posted(self):
        """The summary and the review are posted once, under the App's login."""
        (self.summary,) = self.comments()
        assert self.summary["body"].startswith("<!-- glovebox:summary -->"), "the marker is gone"
        (review,) = self.by_bot(f"/pulls/{self.number}/reviews")
        assert (review["state"], review["commit_id"]) == ("COMMENTED", self.head), review

    def model(self):
        """The model's agent calls tools over several turns, and finishes."""
        if "LLM_PROVIDER" not in self.scratch.settings:
            raise Skip("no model is set")
        runs = json.loads(self.glovebox("runs", "--json"))
        run = next(r for r in runs if r["head"] == self.head and r["status"] != "superseded")
        report = json.loads(self.glovebox("runs", run["id"], "--json"))["report"]
        agent = next(agent for agent in report["agents"] if agent["name"] == "correctness")
        assert agent["status"] == "completed", agent.get("error")
        usage = report["usage"]
        assert usage["input_tokens"] and usage["output_tokens"], "it counted no tokens"
        return f"{usage['input_tokens']} tokens in, {usage.get('cached_tokens', 0)} from its cache"

    def inline(self):
        """A finding is placed on its line."""
        if not (threads := self.inline_comments()):
            raise Skip("no model reported one")
        self.thread = threads[0]
        assert self.thread["path"] == FILE and self.thread["line"] in (1, 2), self.thread

    def command(self):
        """A command in the conversation gets a reaction and a reply."""
        words = "/glovebox run echo $((6 * 7))-live"
        said = self.person("POST", f"/issues/{self.number}/comments", body=words)
        self.await_reaction(f"/issues/comments/{said['id']}")
        self.scratch.wait(
            lambda: any("42-live" in c["body"] for c in self.comments()),
            "the reply",
            REVIEW_PATIENCE,
        )

    def thread_command(self):
        """A command in a thread gets a reaction, and a reply in that thread."""
        place = {"commit_id": self.head, "path": FILE, "line": 2, "side": "RIGHT"}
        said = self.person("POST", f"/pulls/{self.number}/comments", body="/glovebox help", **place)
        self.scratch.wait(lambda: self.replies_to(said), "the reply")
        self.await_reaction(f"/pulls/comments/{said['id']}")

    def replies_to(self, first):
        return [c for c in self.inline_comments() if c.get("in_reply_to_id") == first["id"]]

    def redelivery(self):
        """A redelivery keeps its GUID, and is known for a repeat."""
        self.scratch.app("POST", f"/app/hook/deliveries/{self.opened['id']}/attempts")
        (again,) = self.scratch.wait(
            lambda: [
                a for a in self.attempts() if a["guid"] == self.opened["guid"] and a["redelivery"]
            ],
            "the redelivery",
        )
        assert again["status_code"] == 200, f"it got {again['status_code']}"

    def mended(self):
        """A push that mends it passes, and the summary is edited in place."""
        self.head = self.scratch.put(self.branch, FILE, ADDS.replace("$1 + $2", "$2 + $1"))
        conclusion, title = self.conclusion()
        assert conclusion == "success", f"{conclusion}: {title}"
        (now,) = [c for c in self.comments() if c["body"].startswith("<!-- glovebox:summary")]
        assert now["id"] == self.summary["id"] and now["body"] != self.summary["body"]

    def fixed(self):
        """A proven finding is called fixed in its thread."""
        if not self.thread or "Reproducer" not in self.thread["body"]:
            raise Skip("no model proved one")
        assert any("Fixed in" in reply["body"] for reply in self.replies_to(self.thread))

    def run(self, lines):
        needed = [self.delivery, self.review]
        rest = [self.posted, self.model, self.inline, self.command, self.thread_command]
        rest += [self.redelivery, self.mended, self.fixed]
        goes_on = True
        for step in needed + rest:
            if not goes_on:
                lines.say("skip", step.__doc__.removesuffix("."), "there was no review")
            elif not lines.check(step) and step in needed:
                goes_on = False
