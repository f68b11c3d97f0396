#!/bin/bash
# Sends launch/slurm.sbatch through a real requeue, on a one-node Slurm that has only a loopback.
# Needs root, iproute2, slurmctld, slurmd, slurm-client, munge, and psartm on the PATH:
#   tests/drills/slurm_requeue.sh texts.jsonl FIELD PASSES
# The passes must take longer than the 30 s within which Slurm signals the job.
set -euo pipefail

if [ -z "${IN_NAMESPACE:-}" ]; then
    IN_NAMESPACE=1 exec timeout 900 unshare --net --uts "$0" "$@"
fi
ip link set lo up
ip address add 127.0.0.2/8 dev lo # With only 127.0.0.1, glibc resolves no name to IPv4.
hostname localhost
top=$(realpath "$(dirname "$0")/../..")
input=$(realpath "$1")
export TOPICS=100 BY=$2 PASSES=$3
work=$(mktemp -d)
chmod 755 "$work"
cd "$work"
trap 'kill $(jobs -p); wait; rm -rf "$work"' EXIT

host=$(hostname -s)
export SLURM_CONF=$work/slurm.conf
echo CgroupPlugin=cgroup/v1 >cgroup.conf
cat >slurm.conf <<END
ClusterName=drill
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket,cred_expire=5
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=127.0.0.1 CPUs=$(nproc)
PartitionName=all Nodes=$host Default=YES State=UP
END
mkdir state spool
mungekey --create --keyfile munge.key
munged --foreground --force --key-file munge.key --socket "$work/munge.socket" \
    --pid-file munge.pid --seed-file munge.seed 2>munged.log &
until [ -S munge.socket ]; do sleep 0.1; done
slurmctld -D -c 2>slurmctld.log &
slurmd -D 2>slurmd.log &
until sinfo --noheader 2>/dev/null | grep -q idle; do sleep 1; done

job=$(sbatch --parsable --nodes=1 --time=60 "$top/launch/slurm.sbatch" results "$input")
is_over() { scontrol show job "$job" | grep 'JobState=\(COMPLETED\|FAILED\|TIMEOUT\)' >/dev/null; }
# Once the job is training, its time limit comes so near that Slurm sends the signal.
until is_over || grep -qs '^pass 2:' "slurm-$job.out"; do sleep 0.2; done
scontrol update JobId="$job" TimeLimit=4
until is_over || scontrol show job "$job" | grep JobState=PENDING >/dev/null; do sleep 0.2; done
scontrol update JobId="$job" TimeLimit=60
until is_over; do sleep 1; done

grep -v '^pass' "slurm-$job.out"
scontrol show job "$job" | grep -o '\(JobState\|Restarts\|ExitCode\)=[^ ]*' | xargs | tee ending
grep -q 'COMPLETED Restarts=[1-9]' ending
mkdir calm
psartm import "$input" -o calm/corpus.h5
psartm train calm/corpus.h5 -o calm/run --topics $TOPICS --passes "$PASSES" >/dev/null
psartm export calm/run -o calm/tables --top 10
psartm effects calm/run --by "$BY" -o calm/effects.csv >/dev/null
for file in corpus.h5 run/model.h5 tables/theta.csv effects.csv; do
    cmp "results/$file" "calm/$file"
done
test -s results/run/search.h5 -a -s results/report.html
echo "The results are identical."
