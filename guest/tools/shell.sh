#!/bin/sh
# Runs a step or a check as GitHub's workflows do with `shell: bash`: it stops at its first
# failure, also inside a pipeline. An image without bash gets what they fall back on.
# Usage: shell.sh SCRIPT
# shellcheck disable=SC2016 # These are expanded by the shell that runs the script.
command -v bash >/dev/null || exec sh -ec -- "$1"

# `yes | head` is no failure: its writer ends by SIGPIPE, with 141. So -e is lifted until the
# next command, and the last line keeps that status from being the script's.
cut_off='[[ "$? ${PIPESTATUS[*]} $-" =~ ^141(\ 0|\ 141)+\ 0\ .*e ]]'
forgive="if $cut_off; then set +e; trap \"set -e; trap - DEBUG\" DEBUG; fi"
last_line='[[ "$? ${PIPESTATUS[*]}" =~ ^(141( 0| 141)+ 0$|([0-9]+)) ]]; exit "${BASH_REMATCH[3]:-0}"'
exec bash --noprofile --norc -eo pipefail -c "trap '$forgive' ERR; $1

$last_line"
