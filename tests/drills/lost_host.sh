#!/bin/bash
# Trains on three hosts, which are network namespaces, and loses one of them for good.
# Needs root, iproute2, Open MPI 5, and psartm on the PATH:  tests/drills/lost_host.sh corpus.h5
set -euo pipefail

top=$(realpath "$(dirname "$0")/../..")
corpus=$(realpath "$1")
work=$(mktemp -d)
net=psartm$$
cd "$work"

power_off() { ip netns pids "$1" | xargs -r kill -KILL 2>/dev/null || true; }
clean_up() {
    for name in 0 1 2 3; do power_off $net-$name; ip netns delete $net-$name; done
    rm -rf "$work"
}
trap clean_up EXIT

ip netns add $net-0
ip -n $net-0 link add switch type bridge
ip -n $net-0 link set switch up
for host in 1 2 3; do
    ip netns add $net-$host
    ip -n $net-0 link add port$host type veth peer name eth0 netns $net-$host
    ip -n $net-0 link set port$host master switch up
    ip -n $net-$host address add 10.77.0.$host/24 dev eth0
    ip -n $net-$host link set eth0 up
    ip -n $net-$host link set lo up
    echo 10.77.0.$host >>hosts.txt
done

# Like the real ssh, this stand-in passes no variables on.
cat >ssh <<END
#!/bin/bash
while [[ \$1 == -* ]]; do shift; done
host=\${1##*.}
shift
[ -e $work/down\$host ] && exit 255
exec env -i PATH=/usr/bin:/bin:/usr/sbin HOME=$work ip netns exec $net-\$host unshare --uts sh -c "hostname host\$host; \$*"
END
chmod +x ssh
export PRTE_MCA_plm_ssh_agent=$work/ssh OMPI_MCA_plm_rsh_agent=$work/ssh
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,vader,self

train=("$corpus" --topics 50 --passes 30 --threads 1 --set checkpoint.every_seconds=0.5)
touch log
timeout 600 ip netns exec $net-1 "$top/launch/hostfile.sh" hosts.txt "${train[@]}" -o run >log &
job=$!
until grep -q '^pass 6:' log; do kill -0 $job; sleep 0.1; done
touch down3
ip -n $net-0 link set port3 down
power_off $net-3
wait $job

grep '^Training\|^Resuming\|^Finished' log
grep -q '"event": "restart"' run/log.jsonl
psartm train "${train[@]}" -o calm >/dev/null
cmp run/model.h5 calm/model.h5
echo "The model files are identical."
