#!/bin/sh
# Runs in a guest. Prints the commit ids of HEAD_REF, BASE_REF and their merge base.
# Usage: resolve.sh URL --bare|--mirror HEAD_REF BASE_REF
set -eu

# Commits without their files: a shallow history can give the wrong merge base.
export GIT_DIR=/work/history
# From a shallow repository, git would fetch the missing parents without end.
export GIT_NO_LAZY_FETCH=1
git clone -q --template= --filter=tree:0 "$2" -- "$1" "$GIT_DIR" 2>/tmp/clone.log ||
    { cat /tmp/clone.log; exit 1; }

resolve() {
    git rev-parse -q --verify --end-of-options "$1^{commit}" ||
        { git fetch -q -- origin "$1" && git rev-parse -q --verify 'FETCH_HEAD^{commit}'; }
} 2>/dev/null

head=$(resolve "$3") || { printf 'the repository has no commit or branch "%s"' "$3"; exit 1; }
tip=$(resolve "$4") || { printf 'the repository has no commit or branch "%s"' "$4"; exit 1; }
base=$(git merge-base "$head" "$tip") || {
    printf '"%s" and "%s" have no history in common' "$3" "$4"
    [ ! -e "$GIT_DIR/shallow" ] || printf ' in this shallow clone; run git fetch --unshallow'
    exit 1
}
rm -rf "$GIT_DIR" /tmp/clone.log
echo "$head $tip $base"
