#!/usr/bin/env bash
# Fuzzes each target for a time: test/fuzz.sh [TIME [PACKAGE...]].
# An input that fails is saved under its package's testdata/fuzz, where go test
# runs it from then on.
set -euo pipefail
cd "$(dirname "$0")/.."

time=${1:-10s}
packages=("${@:2}")
if [ ${#packages[@]} -eq 0 ]; then
  while read -r dir; do packages+=("$dir"); done < <(grep -rl --include='*_test.go' '^func Fuzz' internal | xargs -n1 dirname | sort -u)
fi
module=$(go list -m)
corpus=$(go env GOCACHE)/fuzz/$module
binary=$(mktemp)
trap 'rm -f "$binary"' EXIT

failed=()
for dir in "${packages[@]}"; do
  # go test -fuzz would instrument, and so compile again, all of Kubernetes too.
  go test -c -o "$binary" -vet=off -ldflags=-s -gcflags="$module/...=-d=libfuzzer" "./$dir"
  for target in $(cd "$dir" && "$binary" -test.list '^Fuzz'); do
    echo "== $dir $target"
    # An interrupt ends it, since Go sometimes reports the end of -fuzztime as a failure.
    (cd "$dir" && timeout --foreground --preserve-status -s INT "$time" "$binary" -test.run '^$' \
      -test.fuzz "^$target\$" -test.fuzzminimizetime 1s -test.fuzzcachedir "$corpus/$dir") || failed+=("$dir/$target")
  done
done
if [ ${#failed[@]} -gt 0 ]; then
  echo "Failed: ${failed[*]}" >&2
  exit 1
fi
