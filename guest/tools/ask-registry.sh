#!/bin/sh
# Makes a package manager that cannot print its registry's URL show it all the same.
# Usage: ask-registry.sh cargo|maven|yarn

installed_in() {
    program=$(command -v "$1") && dirname "$(readlink -f "$program")"
}

case $1 in
cargo)
    # Cargo names the registry when it is out of reach.
    cargo init -q --vcs none --name probe || exit
    echo 'absent = "1"' >>Cargo.toml
    CARGO_NET_RETRY=0 cargo fetch
    ;;
maven)
    # The registry is in Maven's built-in POM. Starting Maven, which takes minutes
    # under emulation, is for images without unzip.
    folder=$(installed_in mvn) || exit
    unzip -p "$folder"/../lib/maven-model-builder*.jar '*/pom-4.0.0.xml' | grep -o '<url>[^<]*' ||
        mvn -B invalid:absent:1:goal | sed -n 's|Downloading from\(.*\)/invalid/absent/.*|\1|p'
    ;;
yarn)
    # Lock files name Yarn's alias of the npm registry. Yarn is seldom installed before
    # setup, but Corepack's list of downloads has the alias too.
    folder=$(installed_in corepack) || exit
    grep -F /yarn/-/ "$folder/lib/corepack.cjs"
    ;;
esac
