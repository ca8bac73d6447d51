#!/bin/sh
# Applies a patch to the checkout. It must also fit HEAD_COMMIT, where its reader will apply it.
# Usage: apply-patch.sh FOLDER HEAD_COMMIT PATCH
set -eu

cd "$1"
head=$2 patch=$3
index=$(mktemp -u)
trap 'rm -f "$index" "$patch"' EXIT

GIT_INDEX_FILE=$index git read-tree "$head"
GIT_INDEX_FILE=$index git apply --cached --check --recount --whitespace=nowarn "$patch"
git apply --recount --whitespace=nowarn "$patch"
