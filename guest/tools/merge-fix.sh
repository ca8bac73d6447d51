#!/bin/sh
# Applies an edit of head's file to that file as it is in COMMIT, a merge of head.
# Usage: merge-fix.sh FOLDER COMMIT PATH BEFORE AFTER
set -eu

cd "$1"
commit=$2 path=$3 before=$4 after=$5

merged=$(mktemp)
trap 'rm -f "$merged" "$before" "$after"' EXIT
if ! git cat-file blob "$commit:$path" >"$merged" 2>/dev/null; then
    echo "the base branch has moved or deleted that file"
    exit 1
fi
if ! git merge-file -q "$merged" "$before" "$after"; then
    echo "it conflicts with the base branch"
    exit 1
fi
cat "$merged" >"./$path"
