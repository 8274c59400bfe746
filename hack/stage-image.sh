#!/usr/bin/env bash
# Puts a statically linked chandler, Helm and this machine's CA roots in DIR, for the Dockerfile's prebuilt target.
# usage: stage-image.sh DIR CARGO_PROFILE HELM
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/lib.sh

dir=$1 profile=$2 helm=$3
[[ $(file -bL "$helm") =~ static(ally|-pie)\ linked ]] || fail "$helm is not a static binary, so it cannot run in the image"
# Only the final link differs from an ordinary build, so the dependencies are not compiled again.
cargo rustc --locked --profile "$profile" --bin chandler -- -C target-feature=+crt-static
stage_context "${CARGO_TARGET_DIR:-target}/${profile/#dev/debug}/chandler" "$helm" "$dir"
