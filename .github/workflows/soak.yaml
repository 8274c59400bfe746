name: Soak

on:
  schedule:
    - cron: 17 3 * * 1
  workflow_dispatch:

permissions:
  contents: read

jobs:
  soak:
    uses: ./.github/workflows/ci.yaml
    with:
      jobs: '["soak"]'
