#!/bin/sh
# Runs nsqlookupd, nsqd and nsqadmin on loopback until Ctrl-C, or until one of them ends.
# With PORTS=free they take free ports instead of the usual ones.
set -eu

if [ $# -ne 2 ]; then
	echo "usage: [PORTS=free] $0 PROGRAM_DIR DATA_DIR" >&2
	exit 2
fi
case ${PORTS-} in
'' | free) ;;
*) echo "PORTS must be 'free' or unset, not '$PORTS'" >&2; exit 2 ;;
esac

bin=$1
data=$2
running= # name:pid of each daemon, the latest first

# Each run has its own logs, so a second one that fails leaves the first one's alone.
mkdir -p "$data/nsqd" "$data/logs"
logs=$(mktemp -d "$data/logs/$(date +%Y%m%d-%H%M%S).XXXXXX")

stop() {
	trap '' INT TERM HUP
	for daemon in $running; do
		kill "${daemon#*:}" 2>/dev/null || true
		wait "${daemon#*:}" || true
	done
}
trap stop EXIT
trap 'echo; echo "Stopping. The messages stay in $data/nsqd."; exit 0' INT TERM
trap 'exit 1' HUP

# check exits, and says why, if a daemon has ended.
check() {
	for daemon in $running; do
		kill -0 "${daemon#*:}" 2>/dev/null && continue
		name=${daemon%:*} status=0
		wait "${daemon#*:}" || status=$?
		running=$(echo "$running" | sed "s/$daemon//")
		echo "$name has ended with status $status, so the cluster stops. The end of $logs/$name.log:"
		tail -n 3 "$logs/$name.log"
		if grep -q 'address already in use' "$logs/$name.log"; then
			echo "That port is taken. Stop the program that has it, or run again with PORTS=free."
		fi
		exit 1
	done >&2
}

loopback() {
	if [ "${PORTS-}" = free ]; then echo 127.0.0.1:0; else echo "127.0.0.1:$1"; fi
}

# address NAME KIND prints where a daemon says that it listens.
address() {
	sed -n "s/.* $2: listening on //p" "$logs/$1.log"
}

# start NAME FLAG... returns once the daemon serves.
start() {
	program=$1
	shift
	: >"$logs/$program.log"
	"$bin/$program" "$@" >>"$logs/$program.log" 2>&1 &
	running="$program:$! $running"
	until [ -n "$(address "$program" HTTP)" ]; do
		check
		sleep 0.05
	done
}

start nsqlookupd --broadcast-address=127.0.0.1 \
	--tcp-address="$(loopback 4160)" --http-address="$(loopback 4161)"
start nsqd --broadcast-address=127.0.0.1 --data-path="$data/nsqd" \
	--tcp-address="$(loopback 4150)" --http-address="$(loopback 4151)" \
	--lookupd-tcp-address="$(address nsqlookupd TCP)"
start nsqadmin --http-address="$(loopback 4171)" \
	--lookupd-http-address="$(address nsqlookupd HTTP)"

echo
for daemon in $running; do
	name=${daemon%:*}
	tcp=$(address "$name" TCP)
	printf '%-11s pid %-8s http://%s%s\n' "$name" "${daemon#*:}" "$(address "$name" HTTP)" "${tcp:+  tcp $tcp}"
done
cat <<END

Open http://$(address nsqadmin HTTP), and try this in another terminal:

  curl -d hello 'http://$(address nsqd HTTP)/pub?topic=orders'
  $bin/nsq_tail --topic=orders -n 1 --lookupd-http-address=$(address nsqlookupd HTTP)

Data is in $data/nsqd and logs are in $logs. Ctrl-C stops everything.
END

while :; do
	check
	sleep 0.2
done
