# Comments on each pull request with what it would change in the fleet. Copy it to .github/workflows/ of the repository that
# has your specs, and set the image and the folder. The secret VIEWER_KUBECONFIG is that of an account which has only the
# ClusterRole chandler-viewer: see docs/guides/pull-requests.md.
name: Chandler plan

on:
  pull_request:
    paths: ["platform/**"]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: chandler-plan-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  # The operator's image, which also has Helm and kustomize.
  IMAGE: registry.example.com/chandler:0.2.0
  FOLDER: platform

jobs:
  plan:
    # A fork's pull request gets no secret.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Plan
        env:
          VIEWER_KUBECONFIG: ${{ secrets.VIEWER_KUBECONFIG }}
        # The container sees only the folder. Exit code 1 means that something would change.
        run: |
          docker run --rm --interactive --read-only --tmpfs /tmp --env XDG_CACHE_HOME=/tmp \
            --volume "$PWD/$FOLDER:/work/$FOLDER:ro" --workdir /work "$IMAGE" \
            diff --plan --prune -f "$FOLDER" -o markdown --kubeconfig /dev/stdin \
            <<<"$VIEWER_KUBECONFIG" >"$RUNNER_TEMP/plan.md" || [ $? -eq 1 ]
      - name: Comment
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          [ -s "$RUNNER_TEMP/plan.md" ] || echo "Chandler has no plan: see the job's log." >"$RUNNER_TEMP/plan.md"
          gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body-file "$RUNNER_TEMP/plan.md" --edit-last --create-if-none
