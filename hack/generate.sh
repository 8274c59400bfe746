#!/usr/bin/env bash
# Rewrites every generated file. With --check, changes nothing and fails if one is stale.
# usage: generate.sh BIN_DIR [--check]
set -euo pipefail
cd "$(dirname "$0")/.."

bin=$1
generated=(crds charts/chandler/files/crds config/generated docs/api.md)
# Helm versions differ in the blank lines they print, so always take the pinned one.
helm=$(CHANDLER_HELM_VERSION='' "$bin/testbed" tool helm)

out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
cp -R charts "$out"
rm -rf "$out/charts/chandler/files/crds"
mkdir -p "$out"/{charts/chandler/files/crds,config/generated,docs}

render() {
  echo "# Generated from charts/chandler by 'make generate'. Do not edit."
  "$helm" template chandler "$out/charts/chandler" --namespace chandler-system "$@" |
    sed -e '/^# Source: /d' -e '/app.kubernetes.io\/managed-by: Helm$/d'
}

"$bin/chandler" crds --out "$out/crds"
"$bin/chandler" crds --reference >"$out/docs/api.md"
cp "$out"/crds/* "$out/charts/chandler/files/crds"
render --show-only templates/crds.yaml >"$out/config/generated/crds.yaml"
render --set crds.install=false >"$out/config/generated/operator.yaml"

for path in "${generated[@]}"; do
  if [[ ${2:-} != --check ]]; then
    rm -rf "$path"
    cp -R "$out/$path" "$path"
  elif ! diff -ru "$path" "$out/$path"; then
    echo "$path is stale: run 'make generate'" >&2
    exit 1
  fi
done
