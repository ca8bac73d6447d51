#!/bin/sh
# Fetches the review's commits into a new bare repository, with no history.
# Asking by id pins them: git checks each object against its hash.
# Usage: fetch.sh URL GIT_DIR sha1|sha256 HEAD MERGE_BASE BASE_TIP
set -eu

export GIT_DIR="$2"
git init -q --bare --template= -b glovebox --object-format="$3"
exec git -c fetch.unpackLimit=1 fetch -q --depth=1 --no-tags --no-auto-maintenance \
    --no-write-fetch-head "$1" \
    "$4:refs/glovebox/head" "$5:refs/glovebox/base" "$6:refs/glovebox/base-tip"
