#!/bin/sh
# Checks that the C names which the docs have shown still exist. names.txt lists them. A function,
# marked with (), must be declared and exported; a type or a constant must be declared.
#
#   names.sh NM LIBRARY INCLUDE_FOLDER NAMES
set -eu
# Each of these assignments ends the script if its file is missing or its list is empty.
names=$(grep . "$4")
exported=$("$1" -D --defined-only -j "$2")
declared=$(sed 's|/\*.*||; /^ *\* /d' "$3"/percl/*.h)

status=0
for entry in $names; do
    name=${entry%"()"}
    if ! echo "$declared" | grep -qw "$name"; then
        echo "No header declares $name."
        status=1
    elif [ "$name" != "$entry" ] && ! echo "$exported" | grep -qx "$name"; then
        echo "The library does not export $name."
        status=1
    fi
done
exit $status
