"""GitHub's own description of its API and webhooks, from the Octokit packages."""

import fcntl
import functools
import hashlib
import json
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

from jsonschema import Draft4Validator
from support.product import BUILD

DOWNLOADS = BUILD / "downloads"
OPENAPI = ("@octokit/openapi@24.0.0", "package/generated/api.github.com.json")
EXAMPLES = ("@octokit/webhooks-examples@7.6.1", "package/api.github.com/index.json")

PROSE = {"description", "example", "examples", "title", "discriminator"}
# GitHub sends null for a deleted account or fork, though its description says otherwise.
DELETABLE = {"user", "repo"}
EMPTY = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


def _cached(source, trim, variant=""):
    """`trim` of one JSON file in an npm package, which is downloaded only the first time."""
    package, member = source
    digest = hashlib.sha256(Path(__file__).read_bytes() + f"{package} {variant}".encode())
    path = DOWNLOADS / f"octokit-{digest.hexdigest()[:12]}.json"
    DOWNLOADS.mkdir(parents=True, exist_ok=True)
    with open(DOWNLOADS / "octokit.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            partial = path.with_suffix(".partial")
            partial.write_text(json.dumps(trim(_download(package, member))))
            partial.rename(path)
    return json.loads(path.read_text())


def _download(package, member):
    with tempfile.TemporaryDirectory() as folder:
        command = ["npm", "pack", "--silent", "--prefer-offline", package]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        with tarfile.open(next(Path(folder).glob("*.tgz")), "r|gz") as archive:
            return next(json.load(archive.extractfile(m)) for m in archive if m.name == member)


@functools.cache
def webhook_examples():
    """Every example payload, as lists by the name of the event. Copy one before changing it."""
    return _cached(EXAMPLES, lambda events: {e["name"]: e["examples"] for e in events})


def _inline(document, node):
    """The node as plain JSON Schema: no references, no prose, and no `nullable`."""
    if isinstance(node, list):
        return [_inline(document, item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        keys = node["$ref"].split("/")[1:]
        return _inline(document, functools.reduce(dict.get, keys, document))
    plain = {k: _inline(document, v) for k, v in node.items() if k not in PROSE | {"properties"}}
    if "properties" in node:
        fields = plain["properties"] = {}
        for name, field in node["properties"].items():
            fields[name] = _inline(document, field)
            if name in DELETABLE:
                fields[name] = {"anyOf": [{"type": "null"}, fields[name]]}
    if plain.pop("nullable", False):
        return {"anyOf": [{"type": "null"}, plain]}
    return plain


def _json_schema(part):
    return part.get("content", {}).get("application/json", {}).get("schema")


def _trim(document, names):
    trimmed = {}
    for path, methods in document["paths"].items():
        for method, whole in methods.items():
            if whole["operationId"] not in names:
                continue
            spec = _inline(document, whole)
            trimmed[spec["operationId"]] = {
                "method": method.upper(),
                "path": path,
                "query": {p["name"]: p["schema"] for p in spec.get("parameters", [])},
                "request": _json_schema(spec.get("requestBody", {})),
                "responses": {code: _json_schema(r) for code, r in spec["responses"].items()},
            }
    return trimmed


@functools.cache
def operations(names):
    """The operations with these ids."""
    trimmed = _cached(OPENAPI, lambda document: _trim(document, names), " ".join(sorted(names)))
    return [Operation(name, **trimmed[name]) for name in names]


def _shape_for(schema, value):
    """The one schema, out of any alternatives, that `value` is meant to have."""
    if "allOf" in schema:
        parts = [_shape_for(part, value) for part in schema["allOf"]]
        properties = {k: v for part in parts for k, v in part.get("properties", {}).items()}
        required = [k for part in parts for k in part.get("required", [])]
        return {"properties": properties, "required": required}
    choices = schema.get("anyOf", schema.get("oneOf"))
    if not choices or "properties" in schema:
        return schema
    shapes = [_shape_for(choice, value) for choice in choices]
    if isinstance(value, dict):
        return max(shapes, key=lambda s: len(value.keys() & s.get("properties", {}).keys()))
    wanted = "array" if isinstance(value, list) else "null"
    return next((s for s in shapes if s.get("type") == wanted), shapes[0])


def _complete(schema, value):
    """`value`, with something empty in each required field that it lacks."""
    shape = _shape_for(schema, value)
    if isinstance(value, list):
        return [_complete(shape["items"], item) for item in value]
    if not isinstance(value, dict) or not shape.get("properties"):
        return value
    fields = shape["properties"]
    blanks = {k: _blank(fields.get(k, {})) for k in shape.get("required", []) if k not in value}
    return blanks | {k: _complete(fields[k], v) if k in fields else v for k, v in value.items()}


def _blank(schema):
    shape = _shape_for(schema, None)
    if "enum" in shape:
        return shape["enum"][0]
    return _complete(shape, {}) if shape.get("type") == "object" else EMPTY.get(shape.get("type"))


def _unknown_fields(schema, value):
    """GitHub ignores a misspelt field, which would hide our mistake."""
    if isinstance(value, list):
        return [name for item in value for name in _unknown_fields(schema.get("items", {}), item)]
    fields = _shape_for(schema, value).get("properties")
    if not isinstance(value, dict) or not fields:
        return []
    inner = [name for k in value.keys() & fields for name in _unknown_fields(fields[k], value[k])]
    return [*(value.keys() - fields), *inner]


def _misfits(schema, value):
    errors = Draft4Validator(schema).iter_errors(value)
    return [f"{'.'.join(map(str, e.path))}: {e.message[-300:]}" for e in errors]


class Operation:
    def __init__(self, name, method, path, query, request, responses):
        self.name, self.method, self.query = name, method, query
        self.request, self.responses = request, responses
        pattern = re.sub(r"\{(ref|path)\}", r"(?P<\1>.+)", path.replace(".", r"\."))
        pattern = pattern.replace("/(?P<path>.+)", "(?:/(?P<path>.+))?")  # the root has none
        self.pattern = re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", pattern))

    def request_misfits(self, query, body):
        found = [f"unknown parameter {name}" for name in query.keys() - self.query]
        for name in query.keys() & self.query:
            is_number = self.query[name].get("type") == "integer" and query[name].isdigit()
            found += _misfits(self.query[name], int(query[name]) if is_number else query[name])
        if self.request:
            found += _misfits(self.request, body)
            found += [f"unknown field {name}" for name in _unknown_fields(self.request, body)]
        return found

    def answer(self, status, value):
        """The whole answer as JSON, from the fields that matter. Raises if it does not fit."""
        if isinstance(value, list):
            items = (self._answer(status, json.dumps([item]))[1:-1] for item in value)
            return f"[{','.join(items)}]"
        return self._answer(status, json.dumps(value))

    @functools.cache  # noqa: B019 - validation is slow, and operations live as long as the process
    def _answer(self, status, text):
        schema = self.responses[str(status)]
        whole = _complete(schema, json.loads(text))
        misfits = _misfits(schema, whole)
        assert not misfits, f"the answer to {self.name} does not fit: {misfits}"
        return json.dumps(whole)
