#!/bin/sh
# Puts the Helm that the image ships at FILE. It is plain sh, since the Dockerfile runs it too.
# usage: fetch-helm.sh amd64|arm64 FILE
set -eu

arch=$1 file=$2
if [ -n "${HELM_DIR:-}" ]; then
  exec install -m 755 "$HELM_DIR/$arch/helm" "$file"
fi
# The version that the tests use.
version=$(sed -n 's/.*"CHANDLER_HELM_VERSION", "\(.*\)").*/\1/p' "$(dirname "$0")/../testbed/src/tools/mod.rs")
archive=helm-v$version-linux-$arch.tar.gz
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for name in "$archive" "$archive.sha256sum"; do
  curl --fail --silent --show-error --location --retry 3 --output "$work/$name" "${HELM_URL:-https://get.helm.sh}/$name"
done
(cd "$work" && sha256sum -c "$archive.sha256sum" >/dev/null && tar -xzf "$archive" "linux-$arch/helm")
install -m 755 "$work/linux-$arch/helm" "$file"
