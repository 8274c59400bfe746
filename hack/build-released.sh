#!/usr/bin/env bash
# Puts the released operator and its chart into TARGET_DIR/released, for the upgrade test.
# usage: build-released.sh TARGET_DIR
set -euo pipefail
cd "$(dirname "$0")/.."

commit=6832f81a0c6efde94aa59d3e7dd1c37e69209e84
target=$(realpath "$1")
released=$target/released
[[ -f $released/$commit ]] && exit
git cat-file -e "$commit" 2>/dev/null || git fetch --quiet origin "$commit"

source=$(mktemp -d)
trap 'rm -rf "$source"' EXIT
git archive "$commit" | tar -xm -C "$source"
# With today's profiles, which end the manifest, and today's target folder, many dependencies are not built again.
sed -i '/^\[profile/,$d' "$source/Cargo.toml"
sed -n '/^\[profile/,$p' Cargo.toml >>"$source/Cargo.toml"
# Another name keeps today's binary in place.
mkdir -p "$source/src/bin"
mv "$source/src/main.rs" "$source/src/bin/released.rs"
cargo build --locked --manifest-path "$source/Cargo.toml" --target-dir "$target" --workspace --bin released

rm -rf "$released"
mkdir "$released"
cp -r "$source/charts" "$released"
mv "$target/debug/released" "$released/chandler"
touch "$released/$commit"
