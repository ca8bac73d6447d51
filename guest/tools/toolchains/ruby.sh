#!/bin/sh
# This Ruby compiles gems with the programs that built it, by conda's names for them.
for program in cc gcc c++ g++ cpp ar as ld nm objcopy objdump ranlib strip pkg-config; do
    link=/work/tools/ruby/bin/x86_64-conda-linux-gnu-$program
    if [ ! -e "$link" ] && path=$(command -v "$program"); then
        ln -s "$path" "$link"
    fi
done
