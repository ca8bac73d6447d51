#!/bin/sh
# Runs the planner, with the PATH that the project's commands will have.
# Usage: plan.sh PROGRAM GIT_DIR COMMIT REQUEST_FILE ANSWER_FILE PATH
set -eu

chmod +x "$1"
PATH=${6:-$PATH} exec "$1" "$2" "$3" "$4" >"$5"
