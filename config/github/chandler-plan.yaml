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
        # Other workflows comment under the same name, so the plan's own is known by its title.
        run: |
          plan="$RUNNER_TEMP/plan.md"
          [ -s "$plan" ] || printf '## Chandler plan\n\nThere is no plan: see the log.\n' >"$plan"
          own='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("## Chandler plan"))) | .id'
          id=$(gh api --paginate "repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments" --jq "$own" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "repos/$GITHUB_REPOSITORY/issues/comments/$id" --field "body=@$plan"
          else
            gh api --silent "repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments" --field "body=@$plan"
          fi
