#!/usr/bin/env bash
# Puts each released operator and its chart into TARGET_DIR/released/COMMIT, for the upgrade tests.
# usage: build-released.sh TARGET_DIR
set -euo pipefail
cd "$(dirname "$0")/.."

commits=(6832f81a0c6efde94aa59d3e7dd1c37e69209e84 5dcab319756207d82680d9a996d8c6c5fc8b082e)
target=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for commit in "${commits[@]}"; do
  released=$target/released/${commit:0:7}
  [[ -f $released/chandler ]] && continue
  git cat-file -e "$commit" 2>/dev/null || git fetch --quiet origin "$commit"

  source=$scratch/$commit
  mkdir "$source"
  git archive "$commit" | tar -xm -C "$source"
  # With today's profiles, which end the manifest, and today's target folder, many dependencies are not built again.
  sed -i '/^\[profile/,$d' "$source/Cargo.toml"
  sed -n '/^\[profile/,$p' Cargo.toml >>"$source/Cargo.toml"
  # Another name keeps today's binary in place.
  mkdir -p "$source/src/bin"
  mv "$source/src/main.rs" "$source/src/bin/released.rs"
  CARGO_INCREMENTAL=0 cargo build --locked --manifest-path "$source/Cargo.toml" --target-dir "$target" --workspace --bin released

  rm -rf "$released"
  mkdir -p "$released"
  cp -r "$source/charts" "$released"
  mv "$target/debug/released" "$released/chandler"
done
