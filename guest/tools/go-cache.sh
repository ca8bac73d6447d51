#!/bin/sh
# Gathers what a build adds to Go's build cache, as far as Go knows all that went into it.
# Usage: go-cache.sh fill COMMAND...   runs the build in the checkout, which it spoils
#        go-cache.sh send              writes the new entries as a tar file, to be unpacked in /
#        go-cache.sh go ARGUMENT...    is `go` meanwhile
#        go-cache.sh guard TOOL...     is how that starts its compilers
set -eu

place=/work/.go-cache

# The cache that is sent starts as links to the entries of the real one.
fill() {
    real=$(go env GOCACHE)
    case $real in "$PWD"/* | [!/]*) exit 1 ;; esac
    mkdir -p "$real" "$place/bin" "$place/root$real"
    cp -rs "$real/." "$place/root$real"
    rm -f "$place/root$real/testexpire.txt" "$place/root$real/trim.txt"
    printf '#!/bin/sh\nexec sh %s go "$@"\n' "$0" >"$place/bin/go"
    chmod +x "$place/bin/go"
    GLOVEBOX_GO=$(command -v go)
    export GLOVEBOX_GO GLOVEBOX_GOCACHE="$place/root$real" GLOVEBOX_CHECKOUT="$PWD"

    # Go's index of a package goes by its files' sizes and times, which a change may keep.
    git ls-files -z | xargs -0 touch -ch -d @1 --
    PATH=$place/bin:$PATH "$@" || true
    GOCACHE=$GLOVEBOX_GOCACHE go clean -testcache
}

send() {
    cd "$place/root"
    find . -type f ! -name trim.txt -print0 | tar --null -T - -cf -
}

# Only what has the guard writes to that cache.
run_go() {
    case "$* ${GOFLAGS-}" in
    *-toolexec*) ;;
    "test "* | "build "* | "vet "*)
        export GOCACHE="$GLOVEBOX_GOCACHE" GOFLAGS="${GOFLAGS-} '-toolexec=sh $0 guard'"
        ;;
    esac
    exec "$GLOVEBOX_GO" "$@"
}

is_standard() {
    [ -n "${TOOLEXEC_IMPORTPATH-}" ] && [ -d "${1%/pkg/tool/*}/src/$TOOLEXEC_IMPORTPATH" ]
}

includes_other_files() {
    grep -shE '#[[:space:]]*include' ./*.[sh] | grep -qvE '^#include "(textflag|funcdata|go_asm)\.h"'
}

# Go does not know which files C and assembly include. A package that fails here is not cached.
guard() {
    case ${1##*/}:${2-} in
    *:-V=full) ;;
    cgo:*)
        is_standard "$1" || exit 1
        case "$* ${CPATH-} ${C_INCLUDE_PATH-}" in *"$GLOVEBOX_CHECKOUT"*) exit 1 ;; esac
        ;;
    asm:*) is_standard "$1" || ! includes_other_files || exit 1 ;;
    esac
    exec "$@"
}

action=$1
shift
case $action in
fill) fill "$@" ;;
send) send ;;
go) run_go "$@" ;;
guard) guard "$@" ;;
esac
