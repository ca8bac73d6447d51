#!/bin/sh
# Submodules. Their commits are kept in one bare repository, STORE, until a checkout needs them.
# Usage: submodules.sh STORE list GIT_DIR COMMIT FILE
#        submodules.sh STORE fetch URL COMMIT
#        submodules.sh STORE populate FOLDER
set -eu

store=$1
tab=$(printf '\t')

# Usage: init COMMIT OPTION... FOLDER
init() {
    format=sha1
    [ ${#1} -eq 40 ] || format=sha256
    shift
    git init -q --template= --object-format=$format "$@"
}

setting() {
    git config --no-includes --blob "$commit:.gitmodules" --default '' --get "submodule.$name.$1"
}

# Prints the commit, name, path and URL of each submodule of a commit, with tabs between.
list() {
    commit=$1
    git config --no-includes --blob "$commit:.gitmodules" --name-only \
        --get-regexp '^submodule\..*\.path$' 2>/dev/null | sed 's/^submodule\.//; s/\.path$//' |
        while IFS= read -r name; do
            path=$(setting path)
            pinned=$(git --literal-pathspecs ls-tree "$commit" -- "${path%/}" 2>/dev/null |
                sed -n '1s/^160000 commit \([0-9a-f]*\).*/\1/p')
            if [ -n "$pinned" ] && [ "$(setting update)" != none ]; then
                printf '%s\t%s\t%s\t%s\n' "$pinned" "$name" "${path%/}" "$(setting url)"
            fi
        done
}

# Leaves them as `git submodule update --init --recursive` would.
populate() (
    cd "$1"
    list HEAD | while IFS=$tab read -r pinned _ path url; do
        git -C "$store" show-ref -q --verify "refs/heads/pinned-$pinned" || continue
        init "$pinned" -- "$path"
        git -C "$path" fetch -q --depth=1 --no-auto-maintenance "$store" "pinned-$pinned"
        git -C "$path" checkout -q --detach FETCH_HEAD
        git -C "$path" config remote.origin.url "$url"
        git --literal-pathspecs submodule -q init -- "$path" 2>/dev/null || true
        populate "./$path"
    done
)

case $2 in
list) GIT_DIR=$3 && export GIT_DIR && list "$4" >"$5" ;;
fetch)
    [ -d "$store" ] || init "$4" --bare "$store"
    git -C "$store" fetch -q --depth=1 --no-tags --no-auto-maintenance --no-write-fetch-head \
        "$3" "$4:refs/heads/pinned-$4" && exit
    rm -f "$store"/objects/pack/tmp_* # it may have filled the disk
    exit 1
    ;;
populate)
    export GIT_LFS_SKIP_SMUDGE=1
    populate "$3"
    git -C "$3" submodule -q absorbgitdirs 2>/dev/null || true
    rm -rf "$store"
    ;;
esac
