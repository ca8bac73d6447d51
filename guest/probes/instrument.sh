#!/bin/sh
# Makes every later command in this VM build and run instrumented code, whatever the command is.
# The changed files, one to a line, are in FOLDER/files, and all results go to FOLDER/data.
# Usage: instrument.sh FOLDER ENV_FILE coverage|sanitizers
set -eu

folder=$1 env_file=$2
data=$folder/data
mkdir -p "$data" "$folder/bin" "$folder/gcc"

changes() { grep -qE "\\.($1)\$" "$folder/files"; }
export_later() { printf 'export %s\n' "$@" >>"$env_file"; }
# The value is joined to what the variable holds when a command starts.
prepend_later() { export_later "$1=\"$2\${$1:+$3\$$1}\""; }

# A build folder remembers its compiler and its flags, but GCC takes a file of specs from
# LIBRARY_PATH each time that it starts.
add_gcc_options() {
    gcc -dumpspecs | sed "/^\\*self_spec:/{n;s|\$| $1 -g -w|}" >"$folder/gcc/specs"
    prepend_later LIBRARY_PATH "$folder/gcc" :
    export_later CCACHE_DISABLE=1
}

# A project's own options for coverage would override ours.
add_go_test_options() {
    cat >"$folder/bin/go" <<END
#!/bin/sh
[ "\${1-}" = test ] || exec '$(command -v go)' "\$@"
shift
: >'$data/go-was-used'
for word; do
    shift
    case \${dropping:+value}\$word in
    value*) dropping= ;;
    -coverprofile | -coverpkg) dropping=yes ;;
    -coverprofile=* | -coverpkg=* | --coverprofile=*) ;;
    *) set -- "\$@" "\$word" ;;
    esac
done
exec '$(command -v go)' test $1 "\$@"
END
    chmod +x "$folder/bin/go"
    prepend_later PATH "$folder/bin" :
}

coverage() {
    if changes py; then
        prepend_later PYTHONPATH "$folder/python" :
    fi
    if changes '[cm]?[jt]sx?'; then
        prepend_later NODE_OPTIONS "--require=$folder/lines.cjs" ' '
    fi
    if changes go; then
        add_go_test_options "-coverpkg=./... -coverprofile=$data/go.\$\$"
    fi
    if changes rs; then
        printf '#!/bin/sh\nexec "$@" -Cinstrument-coverage\n' >"$folder/bin/rust-wrapper"
        chmod +x "$folder/bin/rust-wrapper"
        export_later "RUSTC_WORKSPACE_WRAPPER=$folder/bin/rust-wrapper" \
            "LLVM_PROFILE_FILE=$data/rust.%8m.profraw"
    fi
    if changes 'c|cc|cpp|cxx|h|hh|hpp'; then
        add_gcc_options '--coverage -O0'
        sh "$folder/touch-sources.sh"
    fi
}

# An old error must not hide a new one, so none stops a program.
sanitizers() {
    if changes go; then
        add_go_test_options -race
        export_later "GORACE='log_path=$data/report exitcode=0'"
    fi
    if changes 'c|cc|cpp|cxx|h|hh|hpp'; then
        add_gcc_options '-fsanitize=address,undefined -fsanitize-recover=all -O1'
        # Where the two runtimes share their symbols, only one of them obeys log_path.
        sed -i '/^\*self_spec:/{n;s|$| -static-libubsan -Wl,--exclude-libs,libubsan.a|}' "$folder/gcc/specs"
        options=halt_on_error=0:log_path=$data/report
        export_later "ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0:$options.address" \
            "UBSAN_OPTIONS=print_stacktrace=1:$options.undefined"
        sh "$folder/touch-sources.sh"
    fi
}

touch "$folder/started"
case $3 in
coverage) coverage ;;
sanitizers) sanitizers ;;
esac
