"""A hosted repository and its pull requests, kept in a real bare git repository."""

import re
import subprocess

from support.repos import GIT_ENV

from . import views

SUMMARY_MARKER = "<!-- glovebox:summary -->"
STATUSES = {"A": "added", "D": "removed", "R": "renamed"}

# GitHub shows no patch for a larger one, and takes no comment on it.
PATCH_MAX_LINES = 3000


class Repository:
    def __init__(self, github, source, name, private):
        self.github, self.source, self.name, self.private = github, source, name, private
        self.id = github.new_id(small=True)
        self.installation = github.install(name.split("/")[0])
        self.installed, self.archived = True, False
        self.old_names = []
        self.permissions = {"maya": "write", "ada": "admin"}
        self.pulls, self.check_runs = [], []
        self.issues, self.annotations = {}, []
        self.path = github.folder / f"{self.id}.git"
        self.path.mkdir()
        self.git("init", "-q", "--bare", "--template=", "-b", "main")
        self.push("main")

    def git(self, *args):
        """The output as bytes, or None if git fails."""
        env = GIT_ENV | {"GIT_LITERAL_PATHSPECS": "1"}
        done = subprocess.run(["git", *args], cwd=self.path, env=env, capture_output=True)
        return done.stdout if done.returncode == 0 else None

    def commit_id(self, ref):
        found = self.git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        return found and found.decode().strip()

    def blob_id(self, name):
        found = self.git("rev-parse", "--verify", "--end-of-options", name)
        return found and found.decode().strip()

    def merge_base(self, one, other):
        found = self.git("merge-base", one, other)
        return found and found.decode().strip()

    def push(self, branch, *refs):
        """Force-pushes a branch of the source, under its own name or to `refs`."""
        refs = refs or [f"refs/heads/{branch}"]
        self.source.git("push", "-q", str(self.path), *(f"+refs/heads/{branch}:{r}" for r in refs))
        return self.commit_id(refs[0])

    def open_pull(self, head="change", base="main", **fields):
        """`fields` are title, body, author, draft, labels and fork. Send its event("opened")."""
        self.pulls.append(Pull(self, len(self.pulls) + 1, head, base, **fields))
        return self.pulls[-1]

    def event(self, name, action, sender="maya", **fields):
        common = {
            "repository": views.repository(self),
            "installation": {"id": self.installation.id},
            "sender": views.user(sender),
        }
        return self.github.event(name, action, **common | fields)

    def rename(self, name):
        """A new owner makes it a transfer, to that account's installation."""
        self.old_names.append(self.name)
        moved = name.split("/")[0] != self.name.split("/")[0]
        self.name, self.installation = name, self.github.install(name.split("/")[0])
        return self.event("repository", "transferred" if moved else "renamed")

    def uninstall(self):
        """Takes this repository out of its installation."""
        self.installed = False
        return self.github.event(
            "installation_repositories",
            "removed",
            installation=views.installation(self.installation),
            repositories_removed=[views.repository(self)],
        )

    def _suite(self, sha):
        """GitHub names no pull request that comes from a fork."""
        pulls = [p for p in self.pulls if p.head_sha == sha and not p.fork]
        return {
            "head_sha": sha,
            "head_branch": pulls[0].head if pulls else None,
            "pull_requests": [views.pull(p) for p in pulls],
            "app": views.app(self.github),
        }

    def rerun(self, check_run, sender="maya"):
        suite = self._suite(check_run["head_sha"])
        run = check_run | {"check_suite": suite, "pull_requests": suite["pull_requests"]}
        return self.event("check_run", "rerequested", sender, check_run=run)

    def rerun_suite(self, sha, sender="maya"):
        return self.event("check_suite", "rerequested", sender, check_suite=self._suite(sha))

    def press(self, check_run, label, sender="maya"):
        """One of the buttons that the App put on its check."""
        (button,) = [action for action in check_run["actions"] if action["label"] == label]
        pressed = self.rerun(check_run, sender)
        action = {"identifier": button["identifier"]}
        pressed.payload |= {"action": "requested_action", "requested_action": action}
        return pressed

    def merge_group(self, sha, action="checks_requested", ahead="main"):
        """`ahead` is the entry before it in the queue."""
        group = {"head_sha": sha, "base_ref": "refs/heads/main", "base_sha": self.commit_id(ahead)}
        branch = group["head_ref"] = f"refs/heads/gh-readonly-queue/main/pr-1-{sha}"
        self.git("update-ref", *(["-d", branch] if action == "destroyed" else [branch, sha]))
        return self.event("merge_group", action, merge_group=group)


class Pull:
    """Reviews, comments and check runs are the dictionaries that the API gives."""

    def __init__(
        self,
        repo,
        number,
        head,
        base,
        title="Change something",
        body=None,
        author="sam",
        draft=False,
        labels=(),
        fork=False,
    ):
        self.repo, self.github, self.number = repo, repo.github, number
        self.id = self.github.new_id()
        self.head, self.base, self.title, self.body = head, base, title, body
        self.author, self.draft, self.labels, self.fork = author, draft, list(labels), fork
        self.state, self.fork_deleted = "open", False
        self.reviews, self.inline_comments, self.comments = [], [], []
        self.reactions = []  # each (comment id, content)
        self.heads = []
        self.unplaceable = []  # lines that take no comment, though the diff shows them
        self.created = self.github.now()
        self.base_sha = repo.push(base)
        self._take_head()

    def _take_head(self):
        self.updated = self.github.now()
        own_branch = [] if self.fork else [f"refs/heads/{self.head}"]
        self.heads.append(self.repo.push(self.head, f"refs/pull/{self.number}/head", *own_branch))

    @property
    def head_sha(self):
        return self.heads[-1]

    @property
    def url(self):
        return f"{self.github.url}/{self.repo.name}/pull/{self.number}"

    @property
    def check_runs(self):
        """On any commit that has been its head, oldest first."""
        return [run for run in self.repo.check_runs if run["head_sha"] in self.heads]

    @property
    def check(self):
        """The one that counts for a merge: the newest on its head, whoever it was made for."""
        return [run for run in self.repo.check_runs if run["head_sha"] == self.head_sha][-1]

    @property
    def bot_comments(self):
        """What the App wrote in the conversation."""
        return [c for c in self.comments if c["user"] == views.user(self.github.bot)]

    @property
    def summary(self):
        """The text of the App's one summary, or None."""
        found = [c["body"] for c in self.bot_comments if c["body"].startswith(SUMMARY_MARKER)]
        assert len(found) <= 1, "there is more than one summary"
        return found[0] if found else None

    def event(self, action, sender=None, **fields):
        fields |= {"number": self.number, "pull_request": views.pull(self)}
        return self.repo.event("pull_request", action, sender or self.author or "ghost", **fields)

    def push(self, files, message="Change"):
        """Commits to the head branch, as Repo.commit does, and pushes."""
        self.repo.source.commit(files, message, branch=self.head)
        return self.sync()

    def sync(self):
        """Force-pushes the head branch, as it now is in the source."""
        self.github.lag.note_change(views.pull(self))
        self._take_head()
        return self.event("synchronize", before=self.heads[-2], after=self.head_sha)

    def change(self, action, **attributes):
        """Such as change("ready_for_review", draft=False), or change("edited", base="next")."""
        was = {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}
        self.github.lag.note_change(views.pull(self))
        vars(self).update(attributes, updated=self.github.now())
        if "base" not in attributes:
            return self.event(action)
        self.base_sha = self.repo.push(self.base)
        return self.event(action, changes={"base": was})

    def close(self):
        return self.change("closed", state="closed")

    def comment(self, body, author="maya"):
        """Comments in the conversation. The comment is then `comments[-1]`."""
        comment = self.new_comment(body, author, "issuecomment-")
        self.comments.append(comment)
        issue = {k: v for k, v in views.pull(self).items() if k not in ("head", "base")}
        issue["pull_request"] = {"html_url": self.url}
        return self._said("issue_comment", comment, issue=issue)

    def reply(self, first, body, author="maya"):
        """Replies in the thread of an inline comment. The reply is then `inline_comments[-1]`."""
        comment = first | self.new_comment(body, author, "discussion_r")
        comment["in_reply_to_id"] = first["id"]
        return self._said_inline(comment)

    def comment_on_line(self, path, line, body, author="maya", **fields):
        """Starts a thread. The comment is then `inline_comments[-1]`."""
        place = {"path": path, "line": line, "commit_id": self.head_sha, "diff_hunk": "@@\n+\0"}
        return self._said_inline(self.new_comment(body, author, "discussion_r") | place | fields)

    def new_comment(self, body, author, anchor):
        number, now = self.github.new_id(), self.github.now()
        self.updated = now + 1  # It often falls in a later second than the comment.
        return {
            "created_at": views.timestamp(now),
            "updated_at": views.timestamp(now),
            "id": number,
            "body": body,
            "user": views.user(author),
            "html_url": f"{self.url}#{anchor}{number}",
            # What a private member of the organisation shows as, whatever their permission.
            "author_association": "CONTRIBUTOR",
        }

    def _said_inline(self, comment):
        self.inline_comments.append(comment)
        return self._said("pull_request_review_comment", comment, pull_request=views.pull(self))

    def _said(self, event, comment, **fields):
        author = comment["user"]["login"] if comment["user"] else "ghost"
        delivery = self.repo.event(event, "created", author, comment=comment, **fields)
        if author == self.github.bot and self.github.echo:
            delivery.send_soon()
        return delivery

    def files(self, commit):
        """The diff from the merge base, as the API lists it."""
        base = self.repo.merge_base(f"refs/heads/{self.base}", commit)
        listing = self.repo.git("diff", "-M", "-z", "--name-status", base, commit)
        fields = iter(listing.decode(errors="surrogateescape").split("\0")[:-1])
        whole = self.repo.git("diff", "-M", base, commit).decode(errors="replace")
        diffs = iter(re.split(r"^diff --git ", whole, flags=re.MULTILINE)[1:])
        for status in fields:
            file = {"previous_filename": next(fields)} if status[0] == "R" else {}
            file |= {"filename": next(fields), "status": STATUSES.get(status[0], "modified")}
            if status == "T":  # git shows a change of type as a deletion and an addition
                next(diffs)
            _, start, hunks = next(diffs).partition("\n@@")
            if start and hunks.count("\n") <= PATCH_MAX_LINES:
                file["patch"] = "@@" + hunks.removesuffix("\n")
            yield file
