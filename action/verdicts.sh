#!/usr/bin/env bash
# With `find`, names crucible's cache folder and the keys that its verdicts are kept under between runs.
# With `keep`, says whether the verdicts in $VERDICTS are to be saved.
set -euo pipefail
output() { echo "$1=$2" >>"$GITHUB_OUTPUT"; }

if [[ $1 == find ]]; then
  # Outside the checkout, so that no commit can bring verdicts of its own.
  folder=${CRUCIBLE_CACHE_DIR:-$RUNNER_TEMP/crucible-cache}
  folder=$(umask 077 && mkdir -p -- "$folder" && cd -- "$folder" && pwd -P)
  output cache-dir "$folder"
  output path "$folder/verdicts"

  project=crucible-verdicts-$RUNNER_OS-$RUNNER_ARCH-$(git hash-object --stdin <<<"$INPUT_DIRECTORY" | cut -c-12)-
  shard=${INPUT_SHARD:-all}
  job=$project$GITHUB_JOB-${shard//[^[:alnum:]]/of}-
  output project-prefix "$project"
  output job-prefix "$job"
  # A key can be saved only once, and the jobs of a matrix, or two steps of one job, may share all the rest.
  output key "$job$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT-$RANDOM$RANDOM"
else
  # Other events may run a stranger's code, and some of them could save where the default branch restores.
  case $GITHUB_EVENT_NAME in
    push | schedule | workflow_dispatch)
      # An empty folder would hide the last full one.
      if [[ -d $VERDICTS && -n $(ls -A "$VERDICTS") ]]; then output save true; fi
      ;;
  esac
fi
