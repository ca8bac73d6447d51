#!/bin/sh
# Runs a step or a check as GitHub's workflows do with `shell: bash`: it stops at its first
# failure, also inside a pipeline. An image without bash gets what they fall back on.
# Usage: shell.sh SCRIPT [WORDS]   WORDS are printed if it fails before its last command
# shellcheck disable=SC2016 # These are expanded by the shell that runs the script.
command -v bash >/dev/null || exec sh -ec -- "$1"

# `yes | head` is no failure: its writer ends by SIGPIPE, with 141. So -e is lifted until the
# next command, and the last line keeps that status from being the script's.
cut_off='[[ "$? ${PIPESTATUS[*]} $-" =~ ^141(\ 0|\ 141)+\ 0\ .*e ]]'
resume='set -e; eval \"\$_watch\"; trap \"\$_watch\" DEBUG'
forgive="if $cut_off; then set +e; trap \"$resume\" DEBUG; fi"
last_line='[[ "$? ${PIPESTATUS[*]}" =~ ^(141( 0| 141)+ 0$|([0-9]+)) ]]; exit "${BASH_REMATCH[3]:-0}"'
body="trap '$forgive' ERR; $1

$last_line"
[ $# -gt 1 ] || exec bash --noprofile --norc -eo pipefail -c "_watch=:; $body"

# Bash prints a function's text as it prints the command that it is about to run, so the last
# command is known by its text, unless an earlier one has the same. One in a loop is never the last.
read_text='_text=$(eval "_script() { $1" 2>/dev/null && declare -f _script) || :'
squeeze='_text=${_text//[[:space:]]/}; _reached=$2; _watch=$3; shift 3'
command='@([\;\&\|\(\{\!]|time|then|else)"${BASH_COMMAND//[[:space:]]/}"'
is_last='[[ $_text == *'$command'+([\;\)\}]|fi) && $_text != *'$command'?([\&\|\;\)]*)'$command'+([\;\)\}]|fi) ]]'
reached=/tmp/glovebox-reached.$$
bash --noprofile --norc -eo pipefail -T -c "$read_text; $squeeze; trap \"\$_watch\" DEBUG; $body" \
    bash "$1
}" "$reached" "if $is_last; then ((1)) >\"\$_reached\"; fi"
status=$?
[ $status -eq 0 ] || [ -e "$reached" ] || printf '\n%s\n' "$2" >&2
rm -f "$reached"
exit $status
