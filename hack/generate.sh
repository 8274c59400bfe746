#!/usr/bin/env bash
# Rewrites every generated file. With --check, changes nothing and fails if one is stale.
# usage: generate.sh BIN_DIR [--check]
set -euo pipefail
cd "$(dirname "$0")/.."

bin=$1
generated=(crds charts/chandler/files/crds config/generated)
# Helm versions differ in the blank lines they print, so always take the pinned one.
helm=$(CHANDLER_HELM_VERSION='' "$bin/testbed" tool helm)

out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
cp -R charts "$out"
for dir in "${generated[@]}"; do
  rm -rf "${out:?}/$dir"
  mkdir -p "$out/$dir"
done

render() {
  echo "# Generated from charts/chandler by 'make generate'. Do not edit."
  "$helm" template chandler "$out/charts/chandler" --namespace chandler-system "$@" |
    sed -e '/^# Source: /d' -e '/app.kubernetes.io\/managed-by: Helm$/d'
}

"$bin/chandler" crds --out "$out/crds"
cp "$out"/crds/* "$out/charts/chandler/files/crds"
render --show-only templates/crds.yaml >"$out/config/generated/crds.yaml"
render --set crds.install=false >"$out/config/generated/operator.yaml"

for dir in "${generated[@]}"; do
  if [[ ${2:-} != --check ]]; then
    rm -rf "$dir"
    cp -R "$out/$dir" "$dir"
  elif ! diff -ru "$dir" "$out/$dir"; then
    echo "$dir is stale: run 'make generate'" >&2
    exit 1
  fi
done
