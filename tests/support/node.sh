# A one-node cluster in the current folder, which cluster.py has filled. It has process, mount and network namespaces
# of its own, and only the API server and the registry can be reached from outside, on loopback.
set -u
folder=$PWD

# Runs a program again whenever it ends. NAME.pid is its id in the cluster's process namespace.
keep() {
    name=$1
    shift
    while :; do
        "$@" >>"$name.log" 2>&1 &
        echo $! >"$name.pid"
        wait $!
        sleep 0.3
    done &
}

case $1 in
machine)
    for controller in /sys/fs/cgroup/ /sys/fs/cgroup/*/; do
        [ -e "$controller/cgroup.procs" ] && [ ! -e "$controller/../cgroup.procs" ] && mkdir -p "$controller/$CGROUP"
    done
    for file in cpuset.cpus cpuset.mems; do
        [ -e /sys/fs/cgroup/cpuset/$file ] && cat /sys/fs/cgroup/cpuset/$file >"/sys/fs/cgroup/cpuset/$CGROUP/$file"
    done
    unshare --pid --fork --kill-child --mount-proc sh "$0" outside &
    while [ -e wanted ] && [ -d "/proc/$OWNER" ]; do sleep 0.2; done
    kill -9 $!
    # A group can go only once its processes have.
    for _ in $(seq 100); do
        find /sys/fs/cgroup -depth -type d -path "*/$CGROUP*" -delete 2>/dev/null && break
        sleep 0.2
    done
    cd / && rm -rf "$folder"
    ;;
outside)
    keep registry "$IMAGES_SERVER" serve registry.json
    keep to-api socat -b 131072 "TCP-LISTEN:$API_PORT,bind=127.0.0.1,fork,reuseaddr,nodelay,backlog=256" UNIX:api.sock
    keep from-node socat -b 131072 UNIX-LISTEN:registry.sock,fork "TCP:127.0.0.1:$IMAGES_PORT,nodelay"
    unshare --net --mount sh "$0" inside &
    # This is process 1, and waiting makes it collect orphans.
    wait
    ;;
inside)
    mount --make-rshared /
    for each in /run /var/lib /var/log; do mount -t tmpfs tmpfs $each; done
    # The kubelet would set these for the whole machine.
    for setting in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1 vm/panic_on_oom=0 \
        kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
        echo "${setting#*=}" >"$(mktemp -p /run | tee /run/last)"
        mount --bind "$(cat /run/last)" "/proc/sys/${setting%=*}"
    done
    ip link set lo up
    ip link add node type veth peer name nowhere
    ip address add "$NODE_ADDRESS/24" dev node
    ip link set node up
    ip link set nowhere up
    ip route add default dev node

    keep from-machine socat -b 131072 UNIX-LISTEN:api.sock,fork,backlog=256 "TCP:127.0.0.1:$API_PORT,nodelay"
    keep to-registry socat -b 131072 "TCP-LISTEN:$IMAGES_PORT,fork,nodelay" UNIX:registry.sock
    keep etcd etcd --data-dir /var/lib/etcd --listen-client-urls http://127.0.0.1:2379 \
        --advertise-client-urls http://127.0.0.1:2379
    keep containerd containerd --config containerd.toml
    keep api kube-apiserver --etcd-servers http://127.0.0.1:2379 --secure-port "$API_PORT" \
        --advertise-address "$NODE_ADDRESS" --service-cluster-ip-range 10.96.0.0/24 \
        --tls-cert-file cert.pem --tls-private-key-file key.pem --token-auth-file tokens.csv --authorization-mode RBAC \
        --service-account-issuer test --service-account-key-file cert.pem --service-account-signing-key-file key.pem \
        --kubelet-preferred-address-types InternalIP --disable-admission-plugins TaintNodesByCondition
    until kubectl get --raw /readyz && ctr --address containerd.sock -n k8s.io images import pause.tar; do
        sleep 0.3
    done
    common="--kubeconfig $KUBECONFIG --leader-elect=false --secure-port 0"
    keep scheduler kube-scheduler $common
    keep manager kube-controller-manager $common --controllers serviceaccount,resourcequota,namespace
    keep kubelet kubelet --kubeconfig "$KUBECONFIG" --config kubelet.json --root-dir "$folder/kubelet" \
        --hostname-override node --node-ip "$NODE_ADDRESS"
    keep policies "$PYTHON" -P "$(dirname "$0")/network_policy.py"
    wait
    ;;
esac
