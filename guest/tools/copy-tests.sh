#!/bin/sh
# Gives a checkout of base the test files of another commit. A renamed file that
# stayed would define its tests twice, so those that are gone are removed.
# Each list is a file of paths that end in NUL.
# Usage: copy-tests.sh FOLDER COMMIT GONE_LIST COPIED_LIST
set -eu

on_listed() {
    list=$1
    shift
    [ ! -s "$list" ] ||
        git --literal-pathspecs "$@" --quiet --pathspec-file-nul --pathspec-from-file="$list"
}

cd "$1"
on_listed "$3" rm --force --ignore-unmatch
on_listed "$4" checkout "$2"
