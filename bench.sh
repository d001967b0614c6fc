#!/usr/bin/env bash
# Measures how fast one nsqd takes a backlog, and then how fast it delivers it.
#
#   ./bench.sh [size=200] [batch-size=200] [mem-queue-size=1000000] [data-path]
#
# The backlog goes into a scratch folder under data-path (default: build/),
# which is removed at the end. The environment can set:
#
#   RUNFOR        seconds for each half (10)
#   NSQD          an nsqd to measure in place of this tree's
#   TCP_ADDRESS   127.0.0.1:4150
#   HTTP_ADDRESS  127.0.0.1:4151
set -euo pipefail

size=${1:-200}
batch_size=${2:-200}
mem_queue_size=${3:-1000000}
data_path=${4:-build}
runfor=${RUNFOR:-10}

die() {
	echo "bench.sh: $*" >&2
	exit 1
}

for number in "$size" "$batch_size" "$mem_queue_size" "$runfor"; do
	[[ $number =~ ^(0|[1-9][0-9]*)$ ]] || die "\"$number\" is not a whole number"
done
[[ -f go.mod && -d bench ]] || die "run it from the top of the repository"

echo "# using --mem-queue-size=$mem_queue_size --data-path=$data_path --size=$size --batch-size=$batch_size"
echo "# building"
go build -o build/ ./bench/bench_writer ./bench/bench_reader
if [[ -z ${NSQD:-} ]]; then
	go build -o build/ ./apps/nsqd
	NSQD=build/nsqd
fi

scratch=$(mktemp -d "$data_path/bench.XXXXXX")
clean_up() {
	local pid
	for pid in $(jobs -p); do
		kill -9 "$pid" || continue
		wait "$pid" || true
	done 2>/dev/null
	rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

echo "# starting nsqd"
mkdir "$scratch/data"
: >"$scratch/log"
"$NSQD" --mem-queue-size="$mem_queue_size" --data-path="$scratch/data" \
	--tcp-address="${TCP_ADDRESS:-127.0.0.1:4150}" \
	--http-address="${HTTP_ADDRESS:-127.0.0.1:4151}" 2>>"$scratch/log" &
nsqd_pid=$!

# The addresses come from our own nsqd's log, so the load never goes to another
# that already holds the ports.
listener() {
	local addr
	until addr=$(sed -n "s/.* $1: listening on //p" "$scratch/log") && [[ -n $addr ]]; do
		kill -0 "$nsqd_pid" 2>/dev/null || die "nsqd did not start: $(tail -n 3 "$scratch/log")"
		sleep 0.05
	done
	echo "$addr"
}
tcp=$(listener TCP)
http=http://$(listener HTTP)

request() { curl --fail --silent --show-error --noproxy '*' "$@"; }
echo "# creating topic sub_bench and channel ch"
request -X POST "$http/topic/create?topic=sub_bench"
request -X POST "$http/channel/create?topic=sub_bench&channel=ch"

# Fill at most half of the free space, allowing 64 bytes beside each body.
free_kib=$(df -Pk "$scratch" | awk 'NR == 2 { print $4 }')
max_messages=$((free_kib * 1024 / 2 / (size + 64) + 1))

common=(--nsqd-tcp-address="$tcp" --size="$size" --runfor="${runfor}s")
pub=$(build/bench_writer "${common[@]}" --batch-size="$batch_size" --max-messages="$max_messages" 2>&1) || die "$pub"
if [[ $pub == *"stopped early"* ]]; then
	echo "# shortened the run: half of the $((free_kib / 1024)) MiB free in $data_path holds only $max_messages messages"
fi
echo "PUB: ${pub##*$'\n'}"

# A backlog drains faster than it fills, so the profile covers half the time.
request --output cpu.pprof "$http/debug/pprof/profile?seconds=$(((runfor + 1) / 2))" &
pprof_pid=$!
sub=$(build/bench_reader "${common[@]}" 2>&1) || die "$sub"
echo "SUB: $sub"

echo "waiting for pprof..."
wait "$pprof_pid"
