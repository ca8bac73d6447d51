"""What the product and the stand-in assume of GitHub, asked of GitHub itself. No VM is needed."""

import secrets
import time

from live.api import Api, as_app

FILE = "glovebox-live.txt"
CHECK = "glovebox live test"


class Facts:
    """The checks run in the order in which they stand."""

    def __init__(self, scratch):
        self.scratch = scratch
        base = {".github/glovebox.yml": "drafts: false\n", FILE: "line\n" * 50}
        change = {FILE: "first\n" + "line\n" * 49}
        self.pull = scratch.propose("facts", "Ask GitHub some questions", base, change, draft=True)
        self.head, self.path = self.pull["head"]["sha"], f"/pulls/{self.pull['number']}"
        token = scratch.mint(checks="write", pull_requests="write", contents="read").json["token"]
        self.api = scratch.bearing(token)
        self.api("GET", self.path)
        self.new_check(conclusion="neutral")  # From here on, GitHub knows of both.

    def new_check(self, **fields):
        return self.api("POST", "/check-runs", name=CHECK, head_sha=self.head, **fields)["id"]

    def check_new_token(self):
        """A new token works within the 10 s for which glovebox retries."""
        token = self.scratch.mint(pull_requests="read").json["token"]
        began, refusals = time.monotonic(), []
        while (answer := self.scratch.bearing(token).once("GET", self.path)).status != 200:
            assert answer.status in (401, 403, 404) and time.monotonic() < began + 10, answer
            refusals.append(answer.status)
            time.sleep(0.2)
        return f"{len(token)} characters, refused {len(refusals)} times"

    def check_narrow_token(self):
        """A token has only the permission that was asked for, and none once it is revoked."""
        token = self.scratch.mint(pull_requests="read").json["token"]
        reader = self.scratch.bearing(token)
        reader("GET", self.path)
        answer = reader.once("POST", "/check-runs", name=CHECK, head_sha=self.head)
        assert answer.status == 403, answer
        Api(self.scratch.settings, lambda: token)("DELETE", "/installation/token")
        self.scratch.wait(lambda: reader.once("GET", self.path).status == 401, "a 401")

    def check_wide_token(self):
        """A token with more than the App was granted gets 422."""
        answer = self.scratch.mint(administration="write")
        assert answer.status == 422, f"the status is {answer.status}"

    def check_jwt(self):
        """A JWT that lasts over ten minutes gets 401, with GitHub's time."""
        answer = as_app(self.scratch.settings, lifetime=3600).once("GET", "/app")
        assert answer.status == 401 and answer.headers["Date"], answer

    def check_version(self):
        """API version 2022-11-28 is served."""
        answer = self.api.once("GET", self.path)
        assert answer.status == 200, answer
        return answer.headers["Sunset"] and f"until {answer.headers['Sunset']}"

    def check_strangers(self):
        """Neither a stranger nor an unknown login has write permission."""
        seen = []
        for login in "octocat", f"nobody-{secrets.token_hex(8)}":
            answer = self.api.once("GET", f"/collaborators/{login}/permission")
            seen.append("404" if answer.status == 404 else answer.json["permission"])
        assert set(seen) <= {"404", "none", "read"}, seen
        return " and ".join(seen)

    def check_missing_file(self):
        """A missing file gets 404, and its folder is a list."""
        answer = self.api.once("GET", f"/contents/.github/absent.yml?ref={self.head}")
        assert answer.status == 404, answer
        listed = self.api("GET", f"/contents/.github?ref={self.head}")
        assert "glovebox.yml" in [entry["name"] for entry in listed], listed

    def check_queue_branches(self):
        """The branches of merge queues can be listed by their prefix."""
        assert self.api("GET", "/git/matching-refs/heads/glovebox-absent/") == []
        ours = self.api("GET", f"/git/matching-refs/heads/{self.scratch.prefix}")
        assert self.head in [ref["object"]["sha"] for ref in ours], ours

    def check_bad_line(self):
        """One comment outside the diff fails a whole review with 422."""
        comments = [{"path": FILE, "line": n, "side": "RIGHT", "body": "Here."} for n in (1, 40)]
        review = {"commit_id": self.head, "event": "COMMENT", "body": "Two.", "comments": comments}
        answer = self.api.once("POST", f"{self.path}/reviews", **review)
        assert answer.status == 422, answer
        assert not self.api("GET", f"{self.path}/comments"), "the other comment was posted"

    def check_pending_review(self):
        """A pending review blocks the next with 422, and can be deleted."""
        pending = self.api("POST", f"{self.path}/reviews", body="Pending.")
        answer = self.api.once("POST", f"{self.path}/reviews", event="COMMENT", body="Next.")
        assert (pending["state"], answer.status) == ("PENDING", 422), answer
        self.api("DELETE", f"{self.path}/reviews/{pending['id']}")

    def check_long_comment(self):
        """A comment holds 65,535 bytes, and keeps its hidden marker."""
        body = "<!-- glovebox:live -->\n".ljust(65535, "x")
        posted = self.api("POST", f"/issues/{self.pull['number']}/comments", body=body)
        assert posted["body"] == body, "the body was changed"

    def check_updated_at(self):
        """A comment moves the pull request's updated_at."""
        before = self.api("GET", self.path)["updated_at"]
        time.sleep(1.1)
        self.api("POST", f"/issues/{self.pull['number']}/comments", body="Later.")
        self.scratch.wait(lambda: self.api("GET", self.path)["updated_at"] > before, "it to move")

    def check_unknown_commit(self):
        """A check for an unknown commit gets 422, "No commit found"."""
        answer = self.api.once("POST", "/check-runs", name=CHECK, head_sha=secrets.token_hex(20))
        assert answer.status == 422 and "No commit found" in answer.text, answer

    def check_summary_size(self):
        """A check's summary holds 65,535 bytes, and is not counted in characters."""
        check = self.new_check(
            conclusion="neutral", output={"title": "Full", "summary": "x" * 65535}
        )
        self.api("GET", f"/check-runs/{check}")
        wide = {"title": "Wide", "summary": "\u00e9" * 40000}
        answer = self.api.once(
            "POST", "/check-runs", name=CHECK, head_sha=self.head, conclusion="neutral", output=wide
        )
        assert answer.status == 422, f"the status is {answer.status}"

    def check_annotations(self):
        """An update adds to a check's annotations."""
        check = self.new_check(conclusion="neutral")
        for line in 1, 2:
            note = {"path": FILE, "start_line": line, "end_line": line, "message": "Here."}
            notes = [note | {"annotation_level": "notice"}]
            output = {"title": "Notes", "summary": "Some.", "annotations": notes}
            answer = self.api("PATCH", f"/check-runs/{check}", output=output)
        assert answer["output"]["annotations_count"] == 2, answer["output"]

    def check_newest_counts(self):
        """A queued check takes the place of an older pass of its name."""
        self.new_check(conclusion="success")
        newest = self.new_check(status="queued")
        path = f"/commits/{self.head}/check-runs?check_name={CHECK.replace(' ', '%20')}"
        try:
            self.scratch.wait(
                lambda: [run["id"] for run in self.api("GET", path)["check_runs"]] == [newest],
                "it alone to be listed",
            )
        finally:
            self.api("PATCH", f"/check-runs/{newest}", conclusion="neutral")

    def run(self, lines):
        for name in vars(Facts):
            if name.startswith("check_"):
                lines.check(getattr(self, name))
