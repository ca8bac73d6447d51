"""A project whose `setup` uses its files in many ways, and random changes to it."""

SETUP = """\
set -e
mkdir -p out deps
while read -r name; do echo "installed $name" >"deps/$name"; done <requirements
cp VERSION out/version
for rule in gen/*.def; do [ ! -e "$rule" ] || cat "$rule"; done >out/generated
(cd ext && $COMPILE ext.c >../out/ext)
[ ! -f local.conf ] || echo tuned >out/tuned
[ ! -d plugins/extra ] || echo extra >out/extra
[ ! -s flag ] || echo raised >out/flag
[ ! -x src/tool.sh ] || echo runs >out/tool
cat current/value >out/value || true
[ ! -d assets ] || mv assets out/assets
ln src/shared.txt out/shared || true
ls listed >out/listed || true
"""

# All that a check could see: each path, its kind, its mode and its contents.
STATE = """\
find . -name .git -prune -o -printf '%p %y %m %l\\n' | LC_ALL=C sort
find . -name .git -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0 cksum
git status --porcelain
git diff-index --name-only HEAD
git rev-parse HEAD
git for-each-ref
git rev-list --all --objects | LC_ALL=C sort | cksum
"""

FILES = {
    "setup.sh": SETUP,
    "requirements": "left\nright\n",
    "VERSION": "1\n",
    "flag": "up\n",
    "gen/a.def": "a\n",
    "gen/notes": "not a rule\n",
    "ext/ext.c": '#include "../include/ext.h"\nint ext = EXT;\n',
    "include/ext.h": "#define EXT 1\n",
    "include/unused.h": "#define UNUSED 1\n",
    "one/value": "1\n",
    "two/value": "2\n",
    "assets/deep/logo": "logo\n",
    "listed/entry": "entry\n",
    "src/main.txt": "main\n",
    "src/other.txt": "other\n",
    "src/shared.txt": "shared\n",
    "src/tool.sh": "true\n",
    "docs/only.md": "only\n",
}

# By kind: the files that change. `n` makes the contents new.
UNTOUCHED = {
    "edited source": lambda n: {"src/main.txt": f"{n}\n"},
    "deleted source": lambda n: {"src/other.txt": None},
    "renamed source": lambda n: {"docs/only.md": None, "manual/only.md": "only\n"},
    "new source": lambda n: {f"src/new {n}/é\n.txt": "new\n"},
    "unused header": lambda n: {"include/unused.h": f"#define UNUSED {n}\n"},
    "listed but not read": lambda n: {"listed/entry": f"{n}\n", "gen/notes": f"{n}\n"},
    "looked at but not read": lambda n: {"flag": f"{n}\n"},
    "behind no link": lambda n: {"two/value": f"{n}\n"},
}
TOUCHED = {
    "install script": lambda n: {"setup.sh": SETUP + f"echo {n} >out/more\n"},
    "version file": lambda n: {"VERSION": f"{n}\n"},
    "removed dependency": lambda n: {"requirements": "left\n"},
    "generated code": lambda n: {"gen/a.def": f"{n}\n"},
    "new rule": lambda n: {f"gen/{n}.def": "new\n"},
    "deleted entry": lambda n: {"listed/entry": None},
    "compiled extension": lambda n: {"include/ext.h": f"#define EXT {n}\n"},
    "file that was missing": lambda n: {"local.conf": ""},
    "folder that was missing": lambda n: {"plugins/extra/a": "a\n"},
    "emptied file": lambda n: {"flag": ""},
    "mode": lambda n: {"src/tool.sh": "#!/bin/sh\n"},
    "behind a link": lambda n: {"one/value": f"{n}\n"},
    "in a moved folder": lambda n: {"assets/deep/logo": f"{n}\n"},
    "hard link": lambda n: {"src/shared.txt": f"{n}\n"},
    "where setup writes": lambda n: {"deps/vendored": "mine\n"},
    "attributes": lambda n: {".gitattributes": "*.txt text eol=crlf\n"},
}


def start(repo, more=None):
    (repo.path / "current").symlink_to("one")
    return repo.commit(FILES | (more or {}), "Start")


def random_change(rng):
    """Its kinds, and its files. About half are such that `setup` need not run again."""
    kinds = rng.sample(sorted(UNTOUCHED), rng.randint(1, 3))
    if rng.random() < 0.5:
        kinds.append(rng.choice(sorted(TOUCHED)))
    files = {}
    for kind in kinds:
        files |= (UNTOUCHED | TOUCHED)[kind](rng.randrange(10, 10**6))
    return kinds, files


def spares_setup(kinds):
    return not set(kinds) & set(TOUCHED)


def propose(repo, branch, files):
    repo.git("switch", "-q", "main")
    return repo.commit(files, branch=branch)
