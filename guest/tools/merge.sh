#!/bin/sh
# Merges HEAD into TIP in a bare repository, and prints the id of the result, or
# "conflict". The fetch may have brought too little history, so git is told where they meet.
# Usage: merge.sh GIT_DIR HEAD TIP MERGE_BASE
set -eu

export GIT_DIR="$1"
head=$2 tip=$3 base=$4

# The same inputs give the same commit.
export GIT_AUTHOR_NAME=glovebox GIT_AUTHOR_EMAIL=glovebox@glovebox.invalid
export GIT_COMMITTER_NAME="$GIT_AUTHOR_NAME" GIT_COMMITTER_EMAIL="$GIT_AUTHOR_EMAIL"
GIT_AUTHOR_DATE=$(git log -1 --format=%cI "$head")
export GIT_AUTHOR_DATE GIT_COMMITTER_DATE="$GIT_AUTHOR_DATE"

# `merge-tree --merge-base` needs git 2.40, which Debian 12 lacks.
root=$(git commit-tree -m base "$base^{tree}")
ours=$(git commit-tree -m tip -p "$root" "$tip^{tree}")
theirs=$(git commit-tree -m head -p "$root" "$head^{tree}")

status=0
tree=$(git merge-tree --write-tree --no-messages "$ours" "$theirs" 2>/tmp/merge.log) || status=$?
case $status in
0)
    merge=$(git commit-tree -m "Merge $head into $tip" -p "$tip" -p "$head" "$tree")
    git update-ref refs/glovebox/merge "$merge"
    echo "$merge"
    ;;
1) echo conflict ;;
*)
    cat /tmp/merge.log
    exit "$status"
    ;;
esac
rm /tmp/merge.log
