name: Nightly

on:
  schedule:
    - cron: 17 2 * * *
  workflow_dispatch:
  workflow_call:

permissions:
  contents: read

jobs:
  check-all:
    uses: ./.github/workflows/ci.yaml
    with:
      jobs: '["check-all"]'
