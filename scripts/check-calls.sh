#!/bin/sh
# Checks that no files of the library, or of the command, use each other's symbols in a circle.
# Usage: scripts/check-calls.sh [BUILD], after building.
set -eu
build=$(cd "${1:-build}" && pwd)
cd "$(dirname "$0")/.."

# Prints "source symbol type" for the objects under a folder, whose sources are under a second one.
symbols() {
    find "$1" -name '*.c.o' | while read -r object; do
        source=${object##*.dir/}
        source=$2${source%.o}
        # A build folder keeps the objects of files that have since been removed.
        if [ -f "$source" ]; then
            nm -gP "$object" | sed "s|^|$source |"
        fi
    done
}

# Turns those lines into "caller callee", a pair of files.
calls() {
    awk '$3 == "U" { uses[$1 " " $2]; next }
         { home[$2] = $1 }
         END { for (use in uses) { split(use, u); if (u[2] in home) print u[1], home[u[2]] } }' |
        sort -u
}

status=0
check() {
    pairs=$(symbols "$2" "$3" | calls)
    if [ -z "$pairs" ]; then
        echo "$2 has no objects of the $1; build it first" >&2
        status=1
    elif ! circles=$(echo "$pairs" | tsort 2>&1 >/dev/null); then
        echo "These files of the $1 call each other:" >&2
        echo "$circles" | sed 's/.*loop.*/circle:/; s/^tsort: /  /' >&2
        status=1
    fi
}
check library "$build/CMakeFiles/percl_objects.dir" ''
check command "$build/host/cli/CMakeFiles" host/cli/
exit $status
