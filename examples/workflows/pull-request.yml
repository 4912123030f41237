# Scores the lines that a pull request changes in the critical modules. It needs no key and costs nothing.
# Its ratchet compares with the run that nightly.yml saves. Until there is one, only a floor in crucible.toml can fail it.
# Copy it to .github/workflows, and put crucible's repository and a commit in the place of OWNER/crucible@main.
name: Mutation score

on: pull_request

permissions:
  contents: read
  pull-requests: write # only for the comment

jobs:
  score:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/last-night
          key: crucible-last-${{ github.run_id }}
          restore-keys: crucible-last-
      - id: crucible
        uses: OWNER/crucible@main
        with:
          in-diff: origin/${{ github.base_ref }}
          compare: ${{ runner.temp }}/last-night/result.json
          ratchet: true
          comment: true
      - if: ${{ !cancelled() && steps.crucible.outputs.html != '' }}
        uses: actions/upload-artifact@v7
        with:
          name: mutation-report
          path: ${{ steps.crucible.outputs.html }}
