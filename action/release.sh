# shellcheck shell=bash
# What a release's archives are called, and which sources they are of. For scripts that run in crucible's checkout.

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)

# For a target. It is the name of the archive without `.tgz`, and of the folder in it.
archive_name() { echo "crucible-harden-$1-v$version"; }

# A hash of all that goes into the executable.
source_key() {
  find Cargo.toml Cargo.lock build.rs src prompts skills -type f | LC_ALL=C sort |
    xargs git hash-object --no-filters -- | git hash-object --stdin
}
