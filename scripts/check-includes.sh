#!/bin/sh
# Checks that includes run one way, between the wings of host/ and among files, and that POSIX
# calls stay in their places.
set -eu
cd "$(dirname "$0")/../host"

# From the bottom up. A wing may include only itself, those before it, and kernels/shared.
wings='base backend options data serve train cli'

wrong_way() {
    below=shared
    for wing in $wings; do
        below="$below|$wing"
        grep -rnE '^# *include +"[^"]*/' "$wing" | grep -vE "include +\"($below)/" || true
    done
    # The command itself uses only the public API, the tables and charts that show results, and
    # what the headers of base/ define inline.
    grep -nE '^# *include +"[^"]*/' cli/*.[ch] | grep -vE 'include +"(base|cli)/' || true
    # No OpenCL type appears above the engines.
    grep -rnE '^# *include +<CL/' . | grep -vE '^\./backend/(runtime|engines)/' || true
}

# POSIX belongs in base/os/, and for the command in cli/system.c. base/text switches the locale itself,
# because base/os/ needs it for messages. strdup, strnlen and open_memstream touch only memory.
stray_posix() {
    headers='dirent|dlfcn|fcntl|glob|iconv|locale|poll|pthread|sched|signal|spawn|termios|time|unistd'
    calls='fdopen|fileno|mkdtemp|mkstemp|popen|posix_[a-z]+|realpath|setenv|strerror_r'
    grep -rnE "^# *include +<(($headers)\.h|(sys|linux)/)|\<($calls)\(" . |
        grep -vE '^\./(base/os/|cli/system\.c:|base/text\.h:.*<locale)' || true
}

# Prints a line "user used" for each include.
file_pairs() (
    cd ..
    grep -rE '^# *include +("|<percl/)' host include kernels |
        sed -E 's/:# *include +["<]([^">]*).*/ \1/' |
        while read -r file header; do
            for root in "${file%/*}/" host/cli/ host/ include/ ''; do
                if [ -f "$root$header" ]; then
                    echo "$file $root$header"
                    break
                fi
            done
        done
)

circles() {
    { tsort >/dev/null || true; } 2>&1 | sed 's/.*loop.*/circle:/; s/^tsort: /  /'
}

status=0
report() {
    [ -z "$2" ] || {
        printf '%s\n%s\n' "$1" "$2" >&2
        status=1
    }
}
report 'These includes run the wrong way:' "$(wrong_way)"
report 'These uses of POSIX belong in base/os/ or cli/system.c:' "$(stray_posix)"
report 'These files include each other:' "$(file_pairs | circles)"
exit $status
