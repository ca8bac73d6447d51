#!/bin/sh
# Brings a review's commits from the VM that fetched them into a child of a kept layer.
# Usage: layer.sh send-all FOLDER              writes every repository that was fetched there
#        layer.sh receive-all FOLDER
#        layer.sh compare GIT_DIR INPUTS LIST LAYER TIP HEAD
#                                              prints "unfit", "fits", or "touched PATH"
#        layer.sh send-change GIT_DIR LAYER    writes what a checkout of LAYER lacks
#        layer.sh receive-change FOLDER INPUTS COMMIT
# INPUTS is the program of guest/inputs, LIST what it recorded, and LAYER the commit.
set -eu

# What `setup` has left in the home folder must not shape the checkout.
export HOME=/nonexistent

list_changes() {
    git diff-tree -r -t -z --no-renames --ignore-submodules=none "$1" "$2" >"$changes"
}

send_all() {
    cd "$1"
    tar -cf - ./*git
}

# Prints a path that differs between two commits and touches the inputs, if any; and then a dot.
find_touched() {
    if [ "$3" != "$4" ]; then
        list_changes "$3" "$4" || return
        "$1" touched "$2" <"$changes" || return
    fi
    echo .
}

# Only what is part of the tip's own history has had the maintainers' consent.
compare() {
    export GIT_DIR="$1"
    changes=$1/changes
    chmod +x "$2"
    if [ "$4" != "$5" ] && ! git merge-base --is-ancestor "$4" "$5" 2>/dev/null; then
        echo unfit
        return
    fi
    by_tip=$(find_touched "$2" "$3" "$4" "$5")
    by_head=$(find_touched "$2" "$3" "$4" "$6")
    case $by_tip/$by_head in
    ./.) echo fits ;;
    ./*) printf 'touched %s' "${by_head%.}" ;;
    *) echo unfit ;;
    esac
}

# The two histories are cut at different depths, so only the layer's own files are left out.
send_change() {
    cd "$1"
    git pack-refs --all
    echo "^$2^{tree}" | git pack-objects -q --revs --all --window=0 --stdout >change.pack
    set -- change.pack packed-refs
    [ ! -e shallow ] || set -- "$@" shallow
    tar -cf - "$@"
}

receive_change() {
    cd "$1"
    changes=.git/changes
    rm -rf .git/refs/* .git/shallow
    tar -xf - -C .git
    git index-pack --stdin <.git/change.pack >/dev/null
    list_changes HEAD "$3"
    "$2" redate git -c core.hooksPath=/dev/null checkout -q --detach "$3" <"$changes"
    git -c core.hooksPath=/dev/null update-index -q --refresh
    rm .git/change.pack "$2" "$changes"
}

action=$1
shift
case $action in
send-all) send_all "$@" ;;
receive-all) tar -xf - -C "$1" ;;
compare) compare "$@" ;;
send-change) send_change "$@" ;;
receive-change) receive_change "$@" ;;
esac
