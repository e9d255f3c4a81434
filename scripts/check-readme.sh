#!/bin/sh
# Runs the manual's examples, with BUILD_FOLDER's command and a Python that has percl. Blocks
# marked sh or python are run; those marked shell are not, since they install and build.
#
#   scripts/check-readme.sh BUILD_FOLDER PYTHON
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
ln -s "$root/tests" tests
ln -s "$root/examples" examples
ln -s "$build" build

# Writes the blocks of one language from one page to a file, and fails if there are none.
extract() {
    awk -v fence="\`\`\`$1" '/^```/ { inside = $0 == fence; next } inside' "$root/$2" >example
    test -s example
}

for page in README.md docs/tutorial.md docs/example.md; do
    extract sh $page
    sh -eux example
done
# The tutorial's models do what it says.
answers() {
    build/percl predict "$1.safetensors" xor.csv | tail -n +2 | tr -d '\n'
}
test "$(answers and) $(answers or) $(answers xor)" = "0001 0111 0110"
test "$(answers line)" != 0110
test "$(wc -l <held_out.csv)" = "$(wc -l <churn.csv)"
# The worked example's predictions have the ids of its rows.
cut -d, -f1,2 later.csv >ids
cut -d, -f1,2 predictions.csv | cmp - ids
for page in README.md docs/python.md; do
    extract python $page
    "$2" example
done
