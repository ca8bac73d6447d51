#!/bin/sh
# Starts Redis, and waits until it answers.
# Usage: start-redis.sh PORT
set -eu

redis-server --port "$1" --daemonize yes --save '' --dir /tmp --logfile "/tmp/redis-$1.log"
for _ in $(seq 120); do
    ! redis-cli -p "$1" ping 2>/dev/null || exit 0
    sleep 0.5
done
cat "/tmp/redis-$1.log"
exit 1
