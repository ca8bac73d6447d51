#!/bin/sh
# Starts MySQL as its container image would, from MYSQL_USER, MYSQL_PASSWORD, MYSQL_DATABASE
# and MYSQL_ROOT_PASSWORD.
# Usage: start-mysql.sh PORT
set -eu

data=/work/mysql-$1
quoted() { printf %s "$2" | sed "s/[\\\\$1]/&&/g; s/^/$1/; s/\$/$1/" | grep . || echo "$1$1"; }
{
    printf '%s\n' "CREATE USER root@'%'; GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION;"
    for host in "'%'" localhost; do
        printf '%s\n' "ALTER USER root@$host IDENTIFIED BY $(quoted "'" "${MYSQL_ROOT_PASSWORD:-}");"
    done
    [ -z "${MYSQL_DATABASE:-}" ] ||
        printf '%s\n' "CREATE DATABASE IF NOT EXISTS $(quoted '`' "$MYSQL_DATABASE");"
    if [ "${MYSQL_USER:-root}" != root ]; then
        user=$(quoted "'" "$MYSQL_USER")
        printf '%s\n' "CREATE USER $user IDENTIFIED BY $(quoted "'" "${MYSQL_PASSWORD:-}");"
        printf '%s\n' "GRANT ALL ON *.* TO $user;"
    fi
} >"$data.sql"

mysqld --no-defaults --initialize-insecure --datadir="$data"
mysqld --no-defaults --daemonize --datadir="$data" --port="$1" --socket=/tmp/mysql.sock \
    --mysqlx=OFF --skip-log-bin --init-file="$data.sql" --log-error="$data/log" ||
    { cat "$data/log"; exit 1; }
