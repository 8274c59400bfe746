#!/usr/bin/env bash
# Installs the last commit with `cargo install --git`, and the working tree from a `cargo package` archive.
# Each binary must then render the scenarios and run the demo's operator, outside the checkout.
# usage: check-install.sh TARGET_DIR
set -euo pipefail
cd "$(dirname "$0")/.."

checkout=$PWD
target=$(realpath "$1")
work=$(mktemp -d)
# Sharing the target folder saves building the dependencies again, but replaces its binary.
cp -p "$target/debug/chandler" "$work/built"
trap 'mv -f "$work/built" "$target/debug/chandler"; rm -rf "$work"' EXIT

install() {
  cargo install --quiet --debug --locked --target-dir "$target" --root "$work/$1" "${@:2}"
}

git init --quiet --bare "$work/chandler.git"
git -C "$work/chandler.git" fetch --quiet --update-shallow "$checkout" HEAD:refs/heads/main
install git --git "file://$work/chandler.git" --branch main chandler

cargo package --quiet --locked --allow-dirty --no-verify --package chandler --target-dir "$work/packaged"
mkdir "$work/source"
tar -xzf "$work"/packaged/package/chandler-*.crate -C "$work/source" --strip-components 1
install package --path "$work/source"

rm -rf "$work/source" "$work/chandler.git"
cp tests/scenarios/{platform,vault}.yaml "$work"
cd "$work"
echo 'caBundle: c3RhbmQtaW4=' >facts.yaml
for route in git package; do
  "$route/bin/chandler" render -f platform.yaml -f vault.yaml --facts facts.yaml --out "$route/out"
  grep -q 'kind: Gateway' "$route/out/clusters/core1/components/vault/vault.gen.yaml"
  "$target/debug/testbed" demo --operator "$work/$route/bin/chandler" >"$route/demo.log" 2>&1 ||
    { cat "$route/demo.log" >&2 && exit 1; }
  echo "installed from $route: render and the operator work"
done
