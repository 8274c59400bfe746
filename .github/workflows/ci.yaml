name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
    inputs:
      jobs:
        description: A JSON list of jobs, each the make targets for .ci/run. By default, all that a change must pass.
        type: string
        default: ""

permissions:
  contents: read

# In a called workflow, github.workflow is the caller's name. The prefix keeps this group apart from the caller's own.
concurrency:
  group: ci-${{ github.workflow }}-${{ inputs.jobs }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  run:
    name: ${{ matrix.targets }}
    strategy:
      fail-fast: false
      matrix:
        targets: ${{ fromJSON(inputs.jobs || '["lint check-generated deny", "test", "test-eso lint-go", "test-node", "test-upgrade"]') }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          # test-upgrade builds the released commit.
          fetch-depth: 0
          persist-credentials: false
      - run: rustup default "$(make -s rust-version)"
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/chandler/tools
            ~/.cache/go-build
            ~/.cargo/registry
            ~/go/pkg/mod
            target
          key: ${{ matrix.targets }}-${{ hashFiles('Cargo.*', 'hack/build-released.sh', 'testbed/eso/*', 'testbed/src/tools/*') }}
      - run: hack/fetch-upstream.sh "$RUNNER_TEMP/upstream"
      - name: .ci/run
        env:
          TARGETS: ${{ matrix.targets }}
          CHANDLER_NGINX_VERSION: 1.24.0
          CHANDLER_UPSTREAM_CRDS: ${{ runner.temp }}/upstream/crds
          CHANDLER_UPSTREAM_MANIFESTS: ${{ runner.temp }}/upstream/manifests
        run: |
          read -ra targets <<<"$TARGETS"
          .ci/run "${targets[@]}"
