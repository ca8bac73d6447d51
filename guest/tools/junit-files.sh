#!/bin/sh
# Prints the JUnit reports under FOLDER that are newer than MARK, so that a committed
# or stale one does not count. XML cannot hold a NUL byte, so one ends each.
# Usage: junit-files.sh FOLDER MARK

find "$1" \( -name .git -o -name node_modules \) -prune \
    -o -type f -name '*.xml' -newer "$2" -exec grep -lZ '<testsuite' {} + |
    xargs -0r sed -s "\$s/\$/\\x00/"
