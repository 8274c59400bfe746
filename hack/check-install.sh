#!/usr/bin/env bash
# Installs the last commit with `cargo install --git`, and a static BINARY from a release's archive.
# Each must then render the scenarios and run the demo's operator, outside the checkout. The API crate must package.
# usage: check-install.sh TARGET_DIR BINARY
set -euo pipefail
cd "$(dirname "$0")/.."

checkout=$PWD
target=$(realpath "$1")
work=$(mktemp -d)
# Sharing the target folder saves building the dependencies again, but replaces its binary.
cp -p "$target/debug/chandler" "$work/built"
trap 'mv -f "$work/built" "$target/debug/chandler"; rm -rf "$work"' EXIT

DIST=$work/dist hack/release.sh archive "$2"
mkdir -p "$work/archive/bin"
tar -xzf "$work"/dist/chandler-*.tar.gz -C "$work/archive/bin"

git init --quiet --bare "$work/chandler.git"
git -C "$work/chandler.git" fetch --quiet --update-shallow "$checkout" HEAD:refs/heads/main
cargo install --quiet --debug --locked --target-dir "$target" --root "$work/git" --git "file://$work/chandler.git" --branch main chandler
rm -rf "$work/chandler.git"

cargo package --quiet --locked --allow-dirty --no-verify --package chandler-api --target-dir "$work/packaged"

cp tests/scenarios/{platform,vault}.yaml "$work"
cd "$work"
echo 'caBundle: c3RhbmQtaW4=' >facts.yaml
for route in git archive; do
  "$route/bin/chandler" render -f platform.yaml -f vault.yaml --facts facts.yaml --out "$route/out"
  grep -q 'kind: Gateway' "$route/out/clusters/core1/components/vault/vault.gen.yaml"
  "$target/debug/testbed" demo --operator "$work/$route/bin/chandler" >"$route/demo.log" 2>&1 ||
    { cat "$route/demo.log" >&2 && exit 1; }
  echo "installed from $route: render and the operator work"
done
