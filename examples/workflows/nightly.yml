# Hardens the critical modules in three shards, and offers the tests as one pull request.
# Copy it to .github/workflows, and put crucible's repository and a commit in the place of OWNER/crucible@main.
# The built-in search is free. For a model, set the variable CRUCIBLE_PROVIDER and its key as a secret.
name: Nightly hardening

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: crucible-nightly

jobs:
  # While last night's tests wait for review, the same ones would only be paid for again.
  due:
    runs-on: ubuntu-latest
    permissions:
      pull-requests: read
    outputs:
      waiting: ${{ steps.offers.outputs.waiting }}
    steps:
      - id: offers
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          waiting=$(gh pr list --repo "$GITHUB_REPOSITORY" --limit 1000 --json headRefName,isCrossRepository \
            --jq 'any(.[]; (.headRefName | startswith("crucible/")) and (.isCrossRepository | not))')
          echo "waiting=$waiting" >>"$GITHUB_OUTPUT"

  harden:
    needs: due
    if: needs.due.outputs.waiting == 'false'
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/last-night
          key: crucible-last-${{ github.run_id }}
          restore-keys: crucible-last-
      - id: crucible
        uses: OWNER/crucible@main
        with:
          command: harden
          shard: ${{ matrix.shard }}/3
          tester: ${{ vars.CRUCIBLE_PROVIDER }}
          budget: 2 # dollars for each shard
          compare: ${{ runner.temp }}/last-night/result.json
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - if: ${{ !cancelled() && steps.crucible.outputs.run-dir != '' }}
        uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ steps.crucible.outputs.run-dir }}
          overwrite: true

  merge:
    needs: [due, harden]
    if: ${{ !cancelled() && needs.due.outputs.waiting == 'false' }}
    runs-on: ubuntu-latest
    outputs:
      patch: ${{ steps.crucible.outputs.patch }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/last-night
          key: crucible-last-${{ github.run_id }}
          restore-keys: crucible-last-
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: ${{ runner.temp }}/shards
      - id: crucible
        uses: OWNER/crucible@main
        with:
          command: merge
          shards: ${{ runner.temp }}/shards
          compare: ${{ runner.temp }}/last-night/result.json
      - if: ${{ !cancelled() && steps.crucible.outputs.run-dir != '' }}
        uses: actions/upload-artifact@v7
        with:
          name: night
          path: ${{ steps.crucible.outputs.run-dir }}
          overwrite: true
      - if: ${{ !cancelled() && steps.crucible.outputs.result != '' }}
        env:
          RESULT: ${{ steps.crucible.outputs.result }}
        run: install -D -m 644 "$RESULT" "$RUNNER_TEMP/last-night/result.json"
      - if: ${{ !cancelled() && steps.crucible.outputs.result != '' }}
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/last-night
          key: crucible-last-${{ github.run_id }}-${{ github.run_attempt }}

  # The only job that may write, and it runs no code of the project or of a model.
  offer:
    needs: merge
    if: ${{ !cancelled() && needs.merge.outputs.patch != '' }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: night
          path: ${{ runner.temp }}/night
      - env:
          # With GitHub's own token, no workflow starts on the pull request until someone reopens it.
          GH_TOKEN: ${{ secrets.CRUCIBLE_PULL_REQUEST_TOKEN || github.token }}
        run: |
          branch=crucible/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT
          git switch --create "$branch"
          git apply --index "$RUNNER_TEMP/night/tests.patch"
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message 'Add tests that kill surviving mutants'
          git push origin "HEAD:refs/heads/$branch"
          gh pr create --head "$branch" --base "$GITHUB_REF_NAME" \
            --title 'Add tests that kill surviving mutants' --body-file "$RUNNER_TEMP/night/report.md"
