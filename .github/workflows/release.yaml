name: Release

on:
  push:
    tags: ["v[0-9]*"]
  # A rehearsal: it builds and packages, and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: release-${{ github.ref }}

env:
  REGISTRY: ${{ vars.REGISTRY }}
  REPOSITORY: ${{ github.repository }}
  SOURCE_URL: ${{ github.server_url }}/${{ github.repository }}

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: hack/release.sh version "$TAG"
        env:
          TAG: ${{ github.ref_type == 'tag' && github.ref_name || '' }}
      - run: hack/release.sh name
      - name: Require a login for the registry
        env:
          HAS_LOGIN: ${{ vars.REGISTRY_USE_GITHUB_TOKEN == 'true' || (vars.REGISTRY_USERNAME != '' && secrets.REGISTRY_PASSWORD != '') }}
        run: |
          [[ $HAS_LOGIN == true ]] && exit
          echo "::error::Set REGISTRY_USERNAME and REGISTRY_PASSWORD, or REGISTRY_USE_GITHUB_TOKEN: see docs/development/releasing.md"
          exit 1

  test:
    needs: check
    uses: ./.github/workflows/ci.yaml

  check-all:
    needs: check
    uses: ./.github/workflows/nightly.yaml

  # No cache, so that nothing from another run reaches a released binary.
  build:
    needs: check
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup default "$(make -s rust-version)"
      - if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -y -qq musl-tools
      - run: hack/release.sh build
      - uses: actions/upload-artifact@v7
        with:
          name: binary-${{ matrix.runner }}
          path: target/dist
          if-no-files-found: error

  package:
    needs: [test, check-all, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          pattern: binary-*
          merge-multiple: true
          path: target/dist
      - run: hack/release.sh chart
      - if: github.event_name != 'push'
        run: hack/release.sh image oci:target/oci
      - if: github.event_name == 'push'
        run: hack/release.sh push
        # The job's token goes to a registry only on request, never for want of a password.
        env:
          REGISTRY_USERNAME: ${{ vars.REGISTRY_USE_GITHUB_TOKEN == 'true' && github.actor || vars.REGISTRY_USERNAME }}
          REGISTRY_PASSWORD: ${{ vars.REGISTRY_USE_GITHUB_TOKEN == 'true' && github.token || secrets.REGISTRY_PASSWORD }}
      - run: hack/release.sh checksums
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: target/dist
          if-no-files-found: error

  publish:
    needs: package
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: release
          path: target/dist
      - run: hack/release.sh publish
        env:
          GH_TOKEN: ${{ github.token }}
