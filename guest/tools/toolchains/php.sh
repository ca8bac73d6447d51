#!/bin/sh
# With no file of settings, PHP would stop a suite at 128 MiB. It may be newer than the
# project's own, so what it deprecates is left out, as on GitHub's runners.
cat >/work/tools/php/lib/php.ini <<'END'
memory_limit = -1
error_reporting = E_ALL & ~E_DEPRECATED
display_errors = stderr
END
