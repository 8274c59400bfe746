//! The configuration of a node's programs. Each node has a folder and a subnet of its own.

use std::{fmt::Display, path::Path};

use serde_json::{Value, json};

/// Where Debian's `containernetworking-plugins` has them.
pub(super) const CNI_PLUGINS: &str = "/usr/lib/cni";

pub(super) fn containerd(dir: &Path, socket: impl Display, sandbox_image: &str) -> String {
    let dir = dir.display();
    format!(
        r#"version = 2
root = "{dir}/containerd"
state = "{dir}/state"
# The first would write to /opt, and the second would load a kernel module.
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
grpc.address = "{socket}"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{sandbox_image}"
restrict_oom_score_adj = true
disable_apparmor = true
containerd.snapshotter = "native"
cni.bin_dir = "{CNI_PLUGINS}"
cni.conf_dir = "{dir}/cni"
"#
    )
}

pub(super) fn network(index: u8) -> Value {
    let name = format!("pods{index}");
    let ipam =
        json!({ "type": "host-local", "subnet": format!("10.244.{index}.0/24"), "routes": [{ "dst": "0.0.0.0/0" }] });
    let bridge = json!({ "type": "bridge", "bridge": name, "isGateway": true, "ipam": ipam });
    json!({ "cniVersion": "0.4.0", "name": name, "plugins": [bridge] })
}

pub(super) fn kubelet(dir: &Path, socket: impl Display, port: u16) -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": format!("unix://{socket}"),
        "podLogsDir": dir.join("logs"),
        "volumePluginDir": dir.join("volume-plugins"),
        "address": "127.0.0.1",
        "port": port,
        "healthzPort": 0,
        "resolvConf": "",
        "makeIPTablesUtilChains": false,
        "cgroupDriver": "cgroupfs",
        // Each container still gets a cgroup with its limits.
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "oomScoreAdj": 0,
        "failSwapOn": false,
        // How full the machine is must not decide a test.
        "evictionHard": { "memory.available": "0%" },
        "imageGCHighThresholdPercent": 100,
        "nodeStatusUpdateFrequency": "2s",
    })
}
