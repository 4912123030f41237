#!/usr/bin/env bash
# Runs crucible with the action's inputs, and writes its reports and outputs however it ends.
set -euo pipefail

out=$(mktemp -d "$RUNNER_TEMP/crucible-XXXXXX")
args=("$INPUT_COMMAND" "--runs-dir=$out/runs")
flag() { [[ -z $2 ]] || args+=("$1=$2"); }

case $INPUT_COMMAND in
  score | harden)
    while read -r module; do flag --module "$module"; done <<<"$INPUT_MODULES"
    flag --in-diff "$INPUT_IN_DIFF"
    flag --shard "$INPUT_SHARD"
    ;;
  merge) args+=("$INPUT_SHARDS") ;;
  *)
    echo "::error::The input 'command' must be score, harden or merge."
    exit 64
    ;;
esac
if [[ $INPUT_COMMAND == harden ]]; then
  flag --tester "$INPUT_TESTER"
  flag --critic "$INPUT_CRITIC"
  flag --budget "$INPUT_BUDGET"
fi
flag --fail-under "$INPUT_FAIL_UNDER"
case $INPUT_RATCHET in
  [Tt][Rr][Uu][Ee]) ratchet=--ratchet ;;
  [Ff][Aa][Ll][Ss][Ee] | "") ratchet= ;;
  *)
    echo "::error::The input 'ratchet' must be true or false."
    exit 64
    ;;
esac
caveat=
if [[ -z $INPUT_COMPARE || -e $INPUT_COMPARE ]]; then
  flag --compare "$INPUT_COMPARE"
  [[ -z $ratchet ]] || args+=("$ratchet")
elif [[ -n $ratchet ]]; then
  caveat="The ratchet is off, so no new survivor fails this job: there is no earlier run at the input 'compare'."
  echo "::warning::$caveat"
else
  echo "::notice::There is no earlier run to compare with yet."
fi
while read -r arg; do [[ -z $arg ]] || args+=("$arg"); done <<<"$INPUT_ARGS"

code=0
crucible "${args[@]}" || code=$?

output() { echo "$1=$2" >>"$GITHUB_OUTPUT"; }
output exit-code "$code"
for result in "$out"/runs/*/result.json; do
  [[ -e $result ]] || continue
  run=$(dirname "$result")
  output run-dir "$run"
  if ! grep -Eq '^  "verdict": "(refused|aborted|waiting)"' "$result"; then output result "$result"; fi
  if [[ -e $run/tests.patch ]]; then output patch "$run/tests.patch"; fi
  if crucible report "$run" --format markdown -o "$run/report.md"; then
    [[ -z $caveat ]] || printf '\n**%s**\n' "$caveat" >>"$run/report.md"
    output markdown "$run/report.md"
    cat "$run/report.md" >>"$GITHUB_STEP_SUMMARY"
  fi
  if crucible report "$run" --format html -o "$run/report.html"; then output html "$run/report.html"; fi
done
exit "$code"
