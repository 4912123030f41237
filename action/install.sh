#!/usr/bin/env bash
# Builds the action's own checkout. With `key`, only names that build for the cache, unless crucible is on PATH.
set -euo pipefail
# From here, the project's own rust-toolchain.toml does not apply.
cd "$GITHUB_ACTION_PATH"
unset ANTHROPIC_API_KEY OPENAI_API_KEY
root=$RUNNER_TEMP/crucible-tool

if [[ ${1-} == key ]]; then
  if ! command -v crucible >/dev/null; then
    key=$(find Cargo.lock src prompts -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
    echo "key=$key" >>"$GITHUB_OUTPUT"
  fi
else
  [[ -x $root/bin/crucible ]] || cargo install --locked --path . --root "$root" --target-dir "$RUNNER_TEMP/crucible-build"
  echo "$root/bin" >>"$GITHUB_PATH"
fi
