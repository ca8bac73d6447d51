"""The corpus, cheapest first. A project stays here whether or not it works."""

from typing import NamedTuple


class Project(NamedTuple):
    name: str
    language: str
    source: str
    # The fault: in this file, the first `old` becomes `new`.
    path: str
    old: str
    new: str


PROJECTS = [
    Project("jsmn", "C", "debian:jsmn@bookworm", "jsmn.h", "return JSMN_ERROR_PART;", "return 0;"),
    Project(
        "toolz",
        "Python",
        "pypi:toolz@0.12.1",
        "toolz/itertoolz.py",
        "return sum(1 for i in seq)",
        "return sum(2 for i in seq)",
    ),
    Project("concat-map", "Node", "npm:concat-map@0.0.1", "index.js", "var i = 0", "var i = 1"),
    Project(
        "deep-is",
        "Node",
        "npm:deep-is@0.1.4",
        "index.js",
        "return actual == expected",
        "return actual != expected",
    ),
    Project(
        "fnv",
        "Rust",
        "debian:rust-fnv@bookworm",
        "lib.rs",
        "mul(0x100000001b3)",
        "mul(0x100000001b5)",
    ),
    Project("itoa", "Rust", "crates:itoa@1.0.11", "src/lib.rs", "b'-'", "b'+'"),
    Project(
        "simplejson",
        "Python",
        "pypi:simplejson@3.19.3",
        "simplejson/encoder.py",
        "text = 'NaN'",
        "text = 'nan'",
    ),
    Project("six", "Python", "sdist:six@1.16.0", "six.py", "itemgetter(0)", "itemgetter(-1)"),
    Project("inih", "C", "debian:libinih@trixie", "ini.c", "lineno++", "lineno += 2"),
    Project(
        "cjson", "C", "debian:cjson@bookworm", "cJSON.c", "(input[i] <= '9')", "(input[i] < '9')"
    ),
    Project(
        "go-humanize",
        "Go",
        "go:github.com/dustin/go-humanize@v1.0.1",
        "ordinals.go",
        '"nd"',
        '"th"',
    ),
    Project(
        "uuid", "Go", "debian:golang-github-google-uuid@bookworm", "version4.go", "| 0x40", "| 0x50"
    ),
    Project(
        "jettison",
        "Java",
        "debian:libjettison-java@trixie",
        "src/main/java/org/codehaus/jettison/json/JSONArray.java",
        "myArrayList.size();",
        "myArrayList.size() + 1;",
    ),
]
