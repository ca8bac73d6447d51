#!/bin/sh
# Starts PostgreSQL as its container image would, from POSTGRES_USER, POSTGRES_PASSWORD and
# POSTGRES_DB. Any password is taken: nothing outside the VM can connect.
# Usage: start-postgresql.sh PORT
set -eu

data=/work/postgresql-$1
user=${POSTGRES_USER:-postgres}
initdb --no-sync --auth=trust --encoding=UTF8 --username="$user" "$data" >/dev/null
pg_ctl start --wait --timeout=600 --pgdata="$data" --log="$data/log" \
    --options="-p $1 -k /tmp -c fsync=off" || { cat "$data/log"; exit 1; }
psql --quiet --host=127.0.0.1 --port="$1" --username="$user" --dbname=postgres \
    --set=ON_ERROR_STOP=1 --set=db="${POSTGRES_DB:-$user}" --set=me="$(id -un)" <<'SQL'
SELECT format('CREATE DATABASE %I', :'db') WHERE :'db' <> 'postgres' \gexec
SELECT format('CREATE ROLE %I SUPERUSER LOGIN', :'me') WHERE :'me' <> current_user \gexec
SQL
