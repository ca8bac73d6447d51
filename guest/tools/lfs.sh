#!/bin/sh
# Git LFS files. The objects are kept where git-lfs keeps them, but the image need not have it.
# Usage: lfs.sh list GIT_DIR COMMIT      writes GIT_DIR/lfs/COMMIT: each file's oid, size and path
#        lfs.sh fetch GIT_DIR URL FILE   fetches the oids in FILE, and leaves the missing ones there
#        lfs.sh populate FOLDER COMMIT
set -eu

# Sets $object.
locate() {
    rest=${1#??}
    object=objects/${1%"$rest"}/${rest%"${rest#??}"}/$1
}

# A pointer's three lines come as COMMIT:PATH, the line's number and its text, with NULs between.
list() {
    mkdir -p "$1/lfs"
    git --git-dir="$1" grep -znIE \
        '^(version https://git-lfs\.github\.com/spec/v1|oid sha256:[0-9a-f]{64}|size [0-9]+)$' "$2" |
        tr '\0' '\t' | awk -F '\t' -v skip=$((${#2} + 2)) '
            NF == 3 && $2 == 1 && $3 ~ /^version/ { file = $1 }
            $1 == file && $2 == 2 && $3 ~ /^oid/ { oid = substr($3, 12); has_oid = file }
            $1 == has_oid && $2 == 3 && $3 ~ /^size/ { print oid, substr($3, 6), substr($1, skip) }
        ' >"$1/lfs/pointers"

    # A pointer that .gitattributes does not claim is an ordinary file, such as a test's input.
    export GIT_DIR="$1" GIT_INDEX_FILE="$1/lfs/index"
    git read-tree "$2"
    cut -d ' ' -f 3- "$1/lfs/pointers" | tr '\n' '\0' | git check-attr -z --cached --stdin filter |
        tr '\0' '\n' | awk 'NR % 3 == 0' | paste -d ' ' - "$1/lfs/pointers" |
        sed -n 's/^lfs //p' >"$1/lfs/$2"
    rm "$1/lfs/pointers" "$1/lfs/index"
}

fetch() {
    cd "$1/lfs"
    while read -r oid; do
        locate "$oid"
        printf 'url = "%s/lfs/%s"\noutput = "%s"\n' "$2" "$oid" "$object" >&3
        printf '%s  %s\n' "$oid" "$object"
    done <"$3" >sums 3>transfers
    curl --silent --fail --create-dirs --parallel --parallel-max 4 --config transfers || true
    LC_ALL=C sha256sum --check sums 2>/dev/null | sed -n 's/: FAILED.*//p' |
        while read -r damaged; do
            rm -f "$damaged"
            echo "${damaged##*/}"
        done >"$3"
    rm sums transfers
}

# Git is told not to look at them, since without git-lfs it would take them for changed.
populate() {
    cd "$1"
    [ -e ".git/lfs/$2" ] || return 0
    while read -r oid _ path; do
        locate "$oid"
        if [ -f ".git/lfs/$object" ] && [ -f "$path" ]; then
            cat ".git/lfs/$object" >"$path"
            printf '%s\0' "$path"
        fi
    done <".git/lfs/$2" | git update-index -z --assume-unchanged --stdin
}

action=$1
shift
case $action in
list) list "$@" ;;
fetch) fetch "$@" ;;
populate) populate "$@" ;;
esac
