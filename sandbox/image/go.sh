#!/bin/sh
# Runs inside a new Debian root. Go comes with its standard library as source,
# so every review would compile and vet that again. This does it once.
set -eu
command -v go >/dev/null || exit 0

cache=/var/lib/go-build
scratch=$(mktemp -d)
cd "$scratch"
export HOME="$scratch" GOTOOLCHAIN=local GOFLAGS=-buildvcs=false

# Only this toolchain reads that file, and a GOCACHE in the environment still wins.
echo "GOCACHE=$cache" >>"$(go env GOROOT)/go.env"

# Under `go test`, vet has flags of its own, which are part of the cache's keys.
go mod init warm 2>/dev/null
{
    echo 'package warm'
    go list -f '{{if .GoFiles}}import _ "{{.ImportPath}}"{{end}}' std | grep -vE '["/](internal|vendor)["/]'
} >warm_test.go
go test >/dev/null

# A guest's user adds entries, but cannot remove these as too old.
rm -f "$cache/trim.txt"
find "$cache" -type d -exec chmod 1777 {} +
cd /
rm -rf "$scratch"
