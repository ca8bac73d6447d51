#!/bin/sh
# This Go names conda's compilers, and may have cgo off. Go's own file of settings mends that,
# where variables would reach the project's tests too.
go env -w CC=gcc CXX=g++ CGO_ENABLED=1
