#!/usr/bin/env bash
# Builds the Dockerfile's prebuilt target from DIR with buildah, in a store of its own, and runs it.
# usage: check-image.sh DIR
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/lib.sh

buildah build --quiet --file Dockerfile --target prebuilt --tag chandler-check "$1" >/dev/null
config() { buildah inspect --type image --format "{{.OCIv1.Config.$1}}" chandler-check; }
[[ $(config User) == 65532:65532 ]] || fail "the image's user is '$(config User)'"
[[ $(config Entrypoint) == '[/chandler]' ]] || fail "the image's entrypoint is '$(config Entrypoint)'"

container=$(buildah from --pull-never chandler-check)
# crun refuses machines with hybrid cgroups.
run() { buildah run --runtime runc --network none "$@"; }
run "$container" /chandler --version
mkdir -m 777 "$work/crds"
run --volume "$work/crds:/out" "$container" /chandler crds --out /out
diff -r crds "$work/crds" || fail "the image writes other CRDs than crds/"
echo "The image runs as a non-root user and writes the same CRDs."
