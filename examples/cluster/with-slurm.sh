#!/usr/bin/env bash
# Start a private single-node SLURM on the loopback address, run a command, and stop it again.
# Needs root, and Debian's slurm-wlm, munge and iproute2.
set -euo pipefail
if [ "$(id -u)" != 0 ] || ! command -v slurmctld munged > /dev/null; then
    echo "This needs root, and SLURM: apt-get install slurm-wlm munge iproute2" >&2
    exit 1
fi
if [ -z "${IN_PRIVATE_NETWORK:-}" ]; then  # with no interface but loopback, no daemon can listen on another
    IN_PRIVATE_NETWORK=1 exec unshare --net --uts --mount "$0" "$@"
fi
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # glibc resolves no IPv4 name for SLURM while 127.0.0.1 is the only address
hostname localhost

state=$(mktemp -d /tmp/slurm.XXXX)
chmod 755 "$state"
mkdir "$state/controller" "$state/spool"
daemons=()
stop() {
    timeout 5 scancel --user=root 2> /dev/null || true
    kill "${daemons[@]}" 2> /dev/null || true
    wait
    rm -rf "$state"
}
trap stop EXIT

mount --bind "$state" /etc/slurm  # seen only by these processes; Snakemake would drop SLURM_CONF from its jobs
cat > "$state/slurm.conf" <<CONF
ClusterName=example
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=86400
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=8000
PartitionName=main Nodes=localhost Default=YES State=UP
CONF

mungekey --create --keyfile="$state/munge.key"
munged --foreground --key-file="$state/munge.key" --socket="$state/munge.socket" \
    --pid-file="$state/munged.pid" --seed-file="$state/munge.seed" > "$state/munged.log" 2>&1 &
daemons+=($!)
sleep 1
slurmctld -D > "$state/slurmctld.log" 2>&1 &
daemons+=($!)
slurmd -D -N localhost > "$state/slurmd.log" 2>&1 &
daemons+=($!)

for _ in {1..15}; do
    [ "$(timeout 2 sinfo --noheader --format=%t 2> /dev/null)" = idle ] && break
    sleep 1
done
if [ "$(timeout 2 sinfo --noheader --format=%t)" != idle ]; then
    tail "$state"/*.log >&2
    exit 1
fi
"$@"
