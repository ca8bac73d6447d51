#!/bin/sh
# Starts MySQL as its container image would, from MYSQL_USER, MYSQL_PASSWORD, MYSQL_DATABASE
# and MYSQL_ROOT_PASSWORD.
# Usage: start-mysql.sh PORT
set -eu

data=/work/mysql-$1
quoted() { printf %s "$2" | sed "s/[\\\\$1]/&&/g; s/^/$1/; s/\$/$1/" | grep . || echo "$1$1"; }
{
    echo "CREATE USER root@'%'; GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION;"
    for host in "'%'" localhost; do
        echo "ALTER USER root@$host IDENTIFIED BY $(quoted "'" "${MYSQL_ROOT_PASSWORD:-}");"
    done
    [ -z "${MYSQL_DATABASE:-}" ] ||
        echo "CREATE DATABASE IF NOT EXISTS $(quoted '`' "$MYSQL_DATABASE");"
    if [ "${MYSQL_USER:-root}" != root ]; then
        user=$(quoted "'" "$MYSQL_USER")
        echo "CREATE USER $user IDENTIFIED BY $(quoted "'" "${MYSQL_PASSWORD:-}");"
        echo "GRANT ALL ON *.* TO $user;"
    fi
} >"$data.sql"

mysqld --no-defaults --initialize-insecure --datadir="$data"
mysqld --no-defaults --daemonize --datadir="$data" --port="$1" --socket=/tmp/mysql.sock \
    --mysqlx=OFF --skip-log-bin --init-file="$data.sql" --log-error="$data/log" ||
    { cat "$data/log"; exit 1; }
