#!/bin/sh
# Runs a command beside a real two-node Slurm cluster that exists only for that command.
#
#     tests/slurm/cluster.sh COMMAND [ARG]...
#
# Needs root and Debian's slurm-wlm, munge and iproute2. The daemons live in network, process and
# host-name namespaces of their own: nothing outside can reach them, they can reach nothing, and
# the kernel ends them all when the command ends. Each node has two CPUs, and node2 has a GPU and
# a resource called scratch that exist only in Slurm's configuration. The exit code is the
# command's, or 124 after CLUSTER_SECONDS (default 300).
set -eu
PATH=$PATH:/usr/sbin:/sbin

fail() {
    echo "cluster.sh: $*" >&2
    exit 2
}

configure() {
    mkdir "$scratch/state" "$scratch/cgroup" "$scratch/cgroup/freezer" "$scratch/node1" "$scratch/node2"
    cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdSpoolDir=$scratch/%n
SlurmdPidFile=$scratch/%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
KillWait=5
ReturnToService=2
GresTypes=gpu,scratch
NodeName=node1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 CPUs=2
NodeName=node2 NodeHostname=localhost NodeAddr=127.0.0.2 Port=17002 CPUs=2 Gres=gpu:1,scratch:4
PartitionName=main Nodes=node1,node2 Default=YES MaxTime=INFINITE State=UP
CONF
    echo "NodeName=node2 Name=gpu File=/dev/null" >"$scratch/gres.conf"
    printf 'CgroupPlugin=cgroup/v1\nCgroupMountpoint=%s\n' "$scratch/cgroup" >"$scratch/cgroup.conf"
}

# await WHAT COMMAND...: gives COMMAND half a minute to succeed.
await() {
    what=$1
    shift
    deadline=$(($(date +%s) + 30))
    until "$@"; do
        if [ "$(date +%s)" -ge "$deadline" ]; then
            tail -n 20 "$scratch"/*.log >&2
            fail "$what did not start"
        fi
        sleep 0.2
    done
}

both_nodes_idle() {
    [ "$(sinfo --noheader --Node --format=%t 2>/dev/null | grep -cx idle)" = 2 ]
}

start() {
    hostname localhost
    ip link set lo up
    # Without an address besides 127.0.0.1, getaddrinfo(AI_ADDRCONFIG) resolves nothing.
    ip address add 127.0.0.2/8 dev lo

    (umask 077 && head -c 128 /dev/urandom >"$scratch/munge.key")
    munged --foreground --key-file="$scratch/munge.key" --socket="$scratch/munge.socket" \
        --pid-file="$scratch/munged.pid" --seed-file="$scratch/munged.seed" >"$scratch/munged.log" 2>&1 &
    await munged test -S "$scratch/munge.socket"

    slurmctld -D >"$scratch/slurmctld.log" 2>&1 &
    for node in node1 node2; do
        slurmd -D -N $node >"$scratch/$node.log" 2>&1 &
    done
    await Slurm both_nodes_idle
}

# The script starts itself again as the first process of the new namespaces, and then comes here.
if [ $$ = 1 ] && [ -n "${CLUSTER_SCRATCH-}" ]; then
    scratch=$CLUSTER_SCRATCH
    export SLURM_CONF="$scratch/slurm.conf" TMPDIR="$scratch/tmp"
    mkdir "$TMPDIR"
    configure
    start
    status=0
    timeout --foreground --kill-after=5 "${CLUSTER_SECONDS:-300}" "$@" || status=$?
    exit $status
fi

[ $# -gt 0 ] || fail "usage: cluster.sh COMMAND [ARG]..."
[ "$(id -u)" = 0 ] || fail "the namespaces and the Slurm daemons need root"
for tool in unshare ip munged slurmctld slurmd sbatch; do
    command -v $tool >/dev/null || fail "$tool is missing: apt-get install slurm-wlm munge iproute2"
done

# This is not under TMPDIR, as a socket's path must be short and munged wants every parent open to all.
CLUSTER_SCRATCH=$(mktemp -d /tmp/floatmill-slurm.XXXXXX)
export CLUSTER_SCRATCH
chmod 755 "$CLUSTER_SCRATCH"
cluster=
tear_down() {
    # unshare ignores gentler signals while it waits, and --kill-child passes this one on.
    if [ -n "$cluster" ]; then
        kill -KILL "$cluster" 2>/dev/null || :
        wait "$cluster" 2>/dev/null || :
    fi
    rm -rf "$CLUSTER_SCRATCH"
}
trap tear_down EXIT
trap 'exit 130' HUP INT TERM

unshare --net --uts --pid --mount-proc --fork --kill-child sh "$0" "$@" &
cluster=$!
status=0
wait $cluster || status=$?
cluster=
exit $status
