#!/bin/sh
# Fetches the review's commits into a new bare repository, with the history and the tags that
# a build is likely to ask for. Asking by id pins them: git checks each object against its hash.
# Usage: fetch.sh URL GIT_DIR sha1|sha256 HEAD MERGE_BASE BASE_TIP BRANCH
# An empty BRANCH stands for the repository's default one.
set -eu

url=$1 head=$4 base=$5 tip=$6 branch=$7
export GIT_DIR="$2"
git init -q --bare --template= -b glovebox --object-format="$3"

# The tags of the commits that arrive come along.
fetch() {
    git -c fetch.unpackLimit=1 fetch -q --depth="$1" --no-auto-maintenance --no-write-fetch-head \
        "$url" "$head:refs/glovebox/head" "$base:refs/glovebox/base" "$tip:refs/glovebox/base-tip"
}

# A long history is costly, so only a project that seems to take its version from tags gets one.
lacks_a_tag() {
    ! git describe --tags "$tip" >/dev/null 2>&1 &&
        git grep -qiE 'git.{1,12}describe|setuptools.scm|hatch-vcs|version(eer|ingit)|dynamic-versioning|fetch-(depth: *0|tags)' \
            "$tip" -- ':(glob)*' .github cmake scripts tools &&
        [ -n "$(git ls-remote --tags "$url")" ]
}

is_enough() {
    [ ! -e "$GIT_DIR/shallow" ] || { git merge-base --is-ancestor "$base" "$head" && ! lacks_a_tag; }
}

for depth in 20 200 2000 20000; do
    fetch $depth
    if is_enough; then break; fi
done

git check-ref-format "refs/heads/$branch" ||
    branch=$(git ls-remote --symref "$url" HEAD | sed -n 's|^ref: refs/heads/\(.*\)\tHEAD$|\1|p')
if [ -n "$branch" ] && [ "$branch" != HEAD ]; then
    git update-ref "refs/remotes/origin/$branch" "$tip"
fi
