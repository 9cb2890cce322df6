#!/bin/sh
# Runs a command in a network namespace with loopback alone, where one can be made.
PATH=$PATH:/usr/sbin:/sbin
if [ "$(id -u)" = 0 ]; then
	enter="unshare --net" drop=""
else
	enter="unshare --user --map-current-user --keep-caps --net" drop="setpriv --ambient-caps=-all --inh-caps=-all"
fi
if $enter sh -c "ip link set lo up && $drop true" 2>/dev/null; then
	exec $enter sh -c "ip link set lo up && exec $drop \"\$@\"" sh "$@"
fi
echo "cannot make a network namespace, so the test shares this host's network" >&2
exec "$@"
