#!/bin/sh
# For each has:TOOL, prints "TOOL missing" if it is. For each version:TOOL, prints
# the tool's name and what it says of its version, on one line.
# Usage: probe-tools.sh [has:TOOL|version:TOOL]...

for question; do
    tool=${question#*:}
    case $question in
    has:*) command -v "$tool" >/dev/null || echo "$tool missing" ;;
    version:go) echo "go $(go version 2>/dev/null)" ;;
    version:*) echo "$tool $("$tool" --version 2>/dev/null | tr '\n' ' ')" ;;
    esac
done
