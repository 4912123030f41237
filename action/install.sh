#!/usr/bin/env bash
# With `find`, takes the crucible on PATH or a released one; failing that, it names a build's key for the cache.
# With `build`, builds the action's own checkout, unless the cache has brought that build.
set -euo pipefail
# From here, the project's own rust-toolchain.toml does not apply.
cd "$GITHUB_ACTION_PATH"
unset ANTHROPIC_API_KEY OPENAI_API_KEY
# shellcheck source=action/release.sh
. action/release.sh

# Only one that was built from these very sources, so that a pinned commit means what it says.
take_release() {
  local target name url folder=$RUNNER_TEMP/crucible-release
  case $RUNNER_OS-$RUNNER_ARCH in
    Linux-X64) target=x86_64-unknown-linux-gnu ;;
    Linux-ARM64) target=aarch64-unknown-linux-gnu ;;
    macOS-X64) target=x86_64-apple-darwin ;;
    macOS-ARM64) target=aarch64-apple-darwin ;;
    *) return 1 ;;
  esac
  [[ -n $ACTION_REPOSITORY ]] || return 1
  name=$(archive_name "$target")
  url=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/v$version/$name.tgz
  mkdir -p "$folder" || return 1
  curl --fail --silent --location --retry 2 --max-time 120 \
    -o "$folder/$name.tgz" "$url" -o "$folder/$name.tgz.sha256" "$url.sha256" || return 1
  if ! (cd "$folder" && shasum -a 256 --check --status "$name.tgz.sha256"); then
    echo "::warning::$name.tgz does not fit its checksum, so crucible is built from source."
    return 1
  fi
  tar -xzf "$folder/$name.tgz" -C "$folder" &&
    [[ $(cat "$folder/$name/SOURCE") == "$key" ]] &&
    "$folder/$name/crucible" --version &&
    echo "$folder/$name" >>"$GITHUB_PATH"
}

if [[ $1 == find ]]; then
  if command -v crucible >/dev/null; then exit; fi
  key=$(source_key)
  take_release || echo "key=$key" >>"$GITHUB_OUTPUT"
else
  root=$RUNNER_TEMP/crucible-tool
  [[ -x $root/bin/crucible ]] || cargo install --locked --path . --root "$root" --target-dir "$RUNNER_TEMP/crucible-build"
  echo "$root/bin" >>"$GITHUB_PATH"
fi
