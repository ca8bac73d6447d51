#!/bin/sh
# Runs in a guest. Ends what the config's `services` left running, so that it can start again.
# Database servers stay: they run none of the project's code, and are slow to set up.
set -u

services() {
    for process in /proc/[0-9]*; do
        pid=${process#/proc/}
        [ -O "$process" ] || continue
        case $(cat "$process/stat" 2>/dev/null) in
        '' | *') Z '* | *'(postgres)'* | *'(mysqld)'* | *'(mariadbd)'* | *'(redis-server)'*) ;;
        *) [ "$pid" = $$ ] || echo "$pid" ;;
        esac
    done >"$list"
    [ -s "$list" ]
}

list=$(mktemp)
trap 'rm -f "$list"' EXIT
for signal in TERM 0 0 0 0 0 0 0 0 0 KILL 0 0; do
    services || exit 0
    while read -r pid; do
        kill -"$signal" "$pid" 2>/dev/null
    done <"$list"
    sleep 1
done
