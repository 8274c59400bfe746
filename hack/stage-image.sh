#!/usr/bin/env bash
# Puts a statically linked chandler and this machine's CA roots in DIR, for the Dockerfile's prebuilt target.
# usage: stage-image.sh DIR CARGO_PROFILE
set -euo pipefail
cd "$(dirname "$0")/.."

dir=$1 profile=$2
roots=${CA_ROOTS:-/etc/ssl/certs/ca-certificates.crt}
if [[ ! -f $roots ]]; then
  echo "$roots does not exist: set CA_ROOTS to a PEM bundle of CA roots" >&2
  exit 1
fi

# Only the final link differs from an ordinary build, so the dependencies are not compiled again.
cargo rustc --locked --profile "$profile" --bin chandler -- -C target-feature=+crt-static
mkdir -p "$dir"
install -m 755 "${CARGO_TARGET_DIR:-target}/${profile/#dev/debug}/chandler" "$dir/chandler"
install -m 644 "$roots" "$dir/ca-certificates.crt"
