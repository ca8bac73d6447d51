#!/bin/sh
# Takes all but the commit that is checked out, and its history, out of a work tree's repository.
# Usage: forget-change.sh FOLDER
set -eu

cd "$1"
git for-each-ref --no-merged HEAD --format='delete %(refname)' | git update-ref --stdin
git reflog expire --expire=now --all
git repack -adq --window=0
git prune --expire=now
rm -rf .git/lfs
