#!/bin/sh
# Has the next build compile all C and C++ sources again, submodules' too.
# A Makefile need not know which of them include a header, or which flags they had.
# Usage: touch-sources.sh
set -eu

git ls-files -z --recurse-submodules -- '*.c' '*.cc' '*.cpp' '*.cxx' | xargs -0r touch -c --
