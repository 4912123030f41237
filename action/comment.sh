#!/usr/bin/env bash
# Puts the report into a comment on the pull request. The next run of the same job and inputs rewrites that comment.
set -euo pipefail

# The legs of a matrix share their job's name.
marker="<!-- crucible $(git hash-object --stdin <<<"$GITHUB_WORKFLOW $GITHUB_JOB $RUNNER_OS $RUNNER_ARCH $SCOPE") -->"
body=$(mktemp "$RUNNER_TEMP/comment-XXXXXX")
{
  echo "$marker"
  # An earlier score must not stand for a run that has none.
  if [[ -n $REPORT ]]; then cat "$REPORT"; else echo "## crucible: no result; the job's log says why"; fi
} >"$body"

post() {
  local own issues=repos/$GITHUB_REPOSITORY/issues
  # Anyone can copy the marker into a comment of their own.
  own=$(gh pr view "$PULL_REQUEST" --repo "$GITHUB_REPOSITORY" --json comments \
    --jq "[.comments[] | select(.viewerDidAuthor and (.body | startswith(\"$marker\")))][0].url // empty") || return 1
  if [[ -n $own ]]; then
    gh api --silent --method PATCH "$issues/comments/${own##*issuecomment-}" --field "body=@$body"
  else
    gh api --silent --method POST "$issues/$PULL_REQUEST/comments" --field "body=@$body"
  fi
}
post || echo "::warning::The report could not be posted. That needs \`pull-requests: write\`, which a fork's pull request never gets. It is in the step summary."
