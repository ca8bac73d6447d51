#!/bin/sh
# Turns the fetched bare repository into a work tree.
# Usage: checkout.sh GIT_DIR FOLDER COMMIT
set -eu

mkdir "$2"
cd "$2"
mv "$1" .git
echo '[core] bare = false' >>.git/config
GIT_LFS_SKIP_SMUDGE=1 exec git checkout -q --detach "$3"
