"""The stand-in as a whole: one App, its installations and its tokens."""

import functools
import itertools
import secrets
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from . import keys, views
from .deliveries import Delivery, example_payload
from .faults import Faults
from .lag import Lag
from .repository import Repository
from .server import Server

PERMISSIONS = {
    "checks": "write",
    "contents": "read",
    "issues": "read",
    "merge_queues": "read",
    "metadata": "read",
    "pull_requests": "write",
}
EVENTS = [
    "check_run",
    "check_suite",
    "issue_comment",
    "merge_group",
    "pull_request",
    "pull_request_review_comment",
    "push",
]


class Installation:
    def __init__(self, github, account):
        self.github, self.account = github, account
        self.id = github.new_id(small=True)
        self.permissions = dict(github.permissions)
        self.suspended = self.deleted = False

    def change(self, action):
        """One of created, suspend, unsuspend, deleted and new_permissions_accepted."""
        self.suspended = action == "suspend"
        self.deleted = action == "deleted"
        if action == "new_permissions_accepted":
            self.permissions = dict(self.github.permissions)
        own = [views.repository(r) for r in self.github.repositories if r.installation is self]
        fields = {"installation": views.installation(self), "repositories": own}
        return self.github.event("installation", action, **fields)


@dataclass
class Token:
    secret: str
    installation: Installation
    repository_ids: list | None  # None reaches every repository of the installation
    permissions: dict
    expires: float
    revoked: bool = False
    login: str | None = None  # if it is a person's


class GitHub:
    """See the package's description. `hostname` names it in URLs, for tests of a proxy."""

    def __init__(self, folder, tls=False, api_prefix="", hostname="127.0.0.1"):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.lock = threading.RLock()
        self._ids = itertools.count(1)

        self.app_id, self.slug = 4711, "glovebox-test"
        self.permissions, self.events = dict(PERMISSIONS), list(EVENTS)
        self.key_file = self.folder / "app.pem"
        self.key_file.write_bytes(keys.app_key_pem())
        self.webhook_secret = secrets.token_hex(20)
        self.webhook_url = None
        self.webhook_ca_file = None  # trusted when webhook_url is https
        self.signed_in = True  # the browser that posts a manifest
        self.manifests = {}  # by the code that converts each

        self.page_size = 100  # the most that a page holds, whatever is asked for
        self.long_tokens = True
        self.token_lifetime = 3600
        self.token_grace = 0  # seconds for which a token works after the end that it was given
        self.clock_skew = 0  # seconds by which GitHub's clock is ahead
        self.echo = False  # send the App's own comments back to it as events
        self.sunset = None  # the date on which the API's version ends, once that is announced
        self.faults, self.lag = Faults(), Lag()

        self.installations, self.repositories, self.tokens = [], [], []
        self.requests = []  # each a server.Request
        self.attempts = []  # at deliveries, oldest first
        self.violations = []
        self.installation = self.install("acme")

        self.ca_file = keys.write_certificate(self.folder, hostname) if tls else None
        self.server = Server(self)
        self.port = self.server.server_address[1]
        self.url = f"{'https' if tls else 'http'}://{hostname}:{self.port}"
        self.api_prefix = api_prefix
        self.api_url = self.url + api_prefix

    def __enter__(self):
        serve = functools.partial(self.server.serve_forever, poll_interval=0.05)
        threading.Thread(target=serve, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
        assert not self.violations, self.violations

    @property
    def settings(self):
        """What glovebox needs to act as the App, without the GLOVEBOX_ prefix."""
        return {
            "GITHUB_URL": self.url,
            "GITHUB_API_URL": self.api_url,
            "GITHUB_APP_ID": self.app_id,
            "GITHUB_PRIVATE_KEY_FILE": self.key_file,
            "GITHUB_WEBHOOK_SECRET": self.webhook_secret,
        } | ({"CA_FILE": self.ca_file} if self.ca_file else {})

    @property
    def bot(self):
        return f"{self.slug}[bot]"

    def now(self):
        return time.time() + self.clock_skew

    def new_id(self, small=False):
        """Large ids are odd and above 2^53, so a trip through a double changes them."""
        return 1000 + next(self._ids) if small else 2**53 + 2 * next(self._ids) + 1

    def skip_ids(self, count):
        """Leaves room for things that another instance has numbered."""
        self._ids = itertools.count(next(self._ids) + count)

    def install(self, account):
        """The App's installation on that account, made if need be."""
        known = [i for i in self.installations if i.account == account and not i.deleted]
        if not known:
            self.installations.append(Installation(self, account))
        return known[0] if known else self.installations[-1]

    def add_repository(self, source, name="acme/widgets", private=True):
        """Hosts the main branch of a support.repos.Repo."""
        repository = Repository(self, source, name, private)
        self.repositories.append(repository)
        return repository

    def issue_token(self, installation, permissions, repository_ids=None):
        tail = ".".join(secrets.token_urlsafe(n) for n in (30, 100, 250))
        secret = f"ghs_{self.app_id}_{tail}" if self.long_tokens else f"ghs_{secrets.token_hex(18)}"
        expires = self.now() + self.token_lifetime
        token = Token(secret, installation, repository_ids, permissions, expires)
        self.tokens.append(token)
        return token

    def person_token(self, login="maya"):
        token = self.issue_token(self.installation, {"contents": "write", "pull_requests": "write"})
        token.login = login
        return token.secret

    def expire_tokens(self):
        for token in self.tokens:
            token.expires = 0

    def calls(self, operation):
        """The requests for one OpenAPI operation id, or for "git", oldest first."""
        return [request for request in self.requests if request.operation == operation]

    def event(self, name, action=None, **fields):
        """A delivery of any event: an example payload, with `fields` merged into it."""
        return Delivery(self, name, example_payload(name, action, fields))

    def redeliver(self, guid):
        """As the button on the App's page does. Returns the status."""
        return next(a.delivery for a in self.attempts if a.delivery.guid == guid).send()
