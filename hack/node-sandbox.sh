#!/usr/bin/env bash
# Runs a command as root, where a kubelet can run and leave the machine as it was: in namespaces and a cgroup of its own,
# with no route out. Whatever the command has started ends with it.
# usage: node-sandbox.sh COMMAND...
set -euo pipefail

# Each cgroup hierarchy: its mount point, its type and its options.
hierarchies=$(findmnt --raw --noheadings --types cgroup,cgroup2 --output TARGET,FSTYPE,FS-OPTIONS | sort -u)
is_unified() { [[ $hierarchies == "/sys/fs/cgroup cgroup2 "* ]]; }

# The cgroup namespace makes the sandbox's cgroup look like the root, so those of the Pods are below it.
mount_sys() {
  umount --recursive /sys
  mount -t sysfs -o ro sysfs /sys
  is_unified || mount -t tmpfs tmpfs /sys/fs/cgroup
  while read -r target type options; do
    mount --mkdir -t "$type" -o "$(sed -E 's/,release_agent=[^,]*//' <<<"$options")" "$type" "$target"
  done <<<"$hierarchies"
  if is_unified; then
    # Only a cgroup with no process passes its controllers on.
    mkdir /sys/fs/cgroup/init
    echo $$ >/sys/fs/cgroup/init/cgroup.procs
  fi
}

# Of the kernel's settings, only the network's belong to a namespace. The kubelet gets copies of those that it writes.
protect_sysctls() {
  mount --bind -o ro /proc/sys /proc/sys
  mount --bind /proc/sys/net /proc/sys/net
  mount -o remount,bind,rw /proc/sys/net
  for name in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_maxkeys,keys/root_maxbytes}; do
    copy=$(mktemp)
    cat "/proc/sys/$name" >"$copy"
    mount --bind "$copy" "/proc/sys/$name"
  done
}

make_cgroups() {
  while read -r target type options; do
    # Version 1 stays within the caller's limits. Version 2 gives no controller to a child of a cgroup that has processes.
    parent=$target
    if [[ $type == cgroup ]]; then
      while IFS=: read -r _ controllers own; do
        [[ ,$options, != *",$controllers,"* || ! -d $target$own ]] || parent=$target$own
      done </proc/self/cgroup
    fi
    cgroup=$parent/chandler-node-$$
    mkdir "$cgroup"
    cgroups+=("$cgroup")
    if [[ $options == *cpuset* ]]; then
      for file in cpuset.{cpus,mems}; do cat "$parent/$file" >"$cgroup/$file"; done
    fi
  done <<<"$hierarchies"
}

# Runs this script again, as the first process of the new namespaces.
enter() {
  for cgroup in "${cgroups[@]}"; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
  CHANDLER_NODE_SANDBOX=1 exec setpriv --pdeathsig KILL \
    unshare --net --mount --pid --uts --ipc --cgroup --fork --kill-child --mount-proc "$0" "$@"
}

clean_up() {
  jobs -p | xargs -r kill -KILL 2>/dev/null || true
  for cgroup in "${cgroups[@]}"; do
    # The kernel takes a moment to end the processes.
    for _ in {1..100}; do
      find "$cgroup" -depth -type d -delete 2>/dev/null && continue 2
      sleep 0.1
    done
    echo "$cgroup is still in use: remove it with rmdir" >&2
    exit 1
  done
}

if (($$ == 1)) && [[ ${CHANDLER_NODE_SANDBOX:-} ]]; then
  for folder in /run /var/lib /var/log; do mount --no-mtab -t tmpfs -o mode=755 tmpfs "$folder"; done
  export TMPDIR=/run/tmp
  mkdir "$TMPDIR"
  mount_sys
  protect_sysctls
  mount -o remount,bind,ro /
  mount --make-rshared /
  ip link set lo up
  # Not exec: the first process has to collect the orphans.
  "$@"
  exit
fi

((EUID == 0)) || exec sudo --preserve-env env HOME="$HOME" PATH="$PATH:/usr/sbin:/sbin" "$0" "$@"
cgroups=()
trap clean_up EXIT
make_cgroups
enter "$@" &
wait $!
