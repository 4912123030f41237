#!/usr/bin/env bash
# How the samples were made, with the `crucible` of commit 564906b on PATH. Writes them into the folder $1.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
out=$(realpath -m "$1")
mkdir -p "$out/runs"
shop=$(realpath "$(mktemp -d)")/shop
mkdir "$shop"
cd "$shop"
cp -r "$here"/shop/{Cargo.toml,src,postage.toml,weak-reply.md} .
cargo generate-lockfile --offline
crucible experiment register postage.toml
git init --quiet
git add --all
git -c user.name=dev -c user.email=dev@example.com commit --quiet --message=first

# Moves the only run to the sample called $1.
keep() { mv .crucible/runs/*/ "$out/runs/$1"; }
# Exit code 2 means that the run waits for a reply.
waits() { "$@" || [[ $? == 2 ]]; }
both=(--module src/change.rs --module src/fees.rs)

crucible score --module src/fees.rs
keep score-one
crucible score "${both[@]}"
keep score-several
crucible harden "${both[@]}" --inputs 500
keep harden-several

waits crucible harden --module src/fees.rs --tester manual --inputs 500
for prompt in .crucible/runs/*/rounds/*.prompt.md; do cp weak-reply.md "${prompt%.prompt.md}.reply.md"; done
waits crucible resume
keep waiting-one
waits crucible harden "${both[@]}" --tester manual --no-witnesses
keep waiting-several

for shard in 0 1; do
  crucible score "${both[@]}" --shard "$shard/2"
  keep "score-shard-$shard"
  crucible harden "${both[@]}" --shard "$shard/2" --inputs 500
  keep "harden-shard-$shard"
done

crucible experiment run postage.toml --trust
crucible experiment analyze postage.toml
mkdir -p "$out/shop/postage"
cp -r postage/{registration.json,analysis.json,cells} "$out/shop/postage"

grep -rlF "$shop" "$out/runs" "$out/shop/postage" | xargs sed -i "s|$shop|/home/dev/shop|g"
