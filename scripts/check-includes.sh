#!/bin/sh
# Checks that includes run one way, between the folders of host/ and among files, and that
# POSIX calls stay in their places.
set -eu
cd "$(dirname "$0")/../host"

# The folders that a folder may use, besides itself.
allowed() {
    case $1 in
    os) echo base ;;
    options) echo base shared ;;
    table) echo base os options ;;
    encode) echo shared base options table ;;
    model) echo shared base options table encode ;;
    readers) echo base os options table encode model formats ;;
    formats) echo shared base os options table encode model ;;
    reference) echo base model ;;
    runtime) echo base os options shared ;;
    engines) echo base os options runtime shared model reference ;;
    infer) echo shared base os options table encode model engines measure ;;
    measure) echo base encode model ;;
    train) echo base os options table encode model formats reference engines measure infer ;;
    check) echo base options model reference engines train ;;
    bench) echo shared runtime base os options engines train ;;
    interop) echo runtime base options model engines train ;;
    mpi) echo base ;;
    report) echo base table measure infer train present ;;
    cli) echo present ;;
    esac
}

# Single headers that a folder may use although they lie above it. Add none.
exceptions() {
    case $1 in
    options) echo model/architecture.h ;;
    esac
}

folders=$(printf '%s\n' */ | tr -d /)

wrong_way() {
    for folder in $folders; do
        pattern=$(echo "$folder $(allowed "$folder") $(exceptions "$folder")" | xargs | tr ' ' '|')
        grep -rnE '^# *include +"[^"]*/' "$folder" | grep -vE "include +\"($pattern)[/\"]" || true
    done
    # No OpenCL type appears above the engines.
    grep -rnE '^# *include +<CL/' . | grep -vE '^\./(runtime|engines)/' || true
}

# POSIX belongs in os/, and for the command in cli/system.c. base/text switches the locale itself,
# because os/ needs it for messages. strdup, strnlen and open_memstream touch only memory.
stray_posix() {
    headers='dirent|dlfcn|fcntl|glob|iconv|locale|poll|pthread|sched|signal|spawn|termios|time|unistd'
    calls='fdopen|fileno|mkdtemp|mkstemp|popen|posix_[a-z]+|realpath|setenv|strerror_r'
    grep -rnE "^# *include +<(($headers)\.h|(sys|linux)/)|\<($calls)\(" . |
        grep -vE '^\./(os/|cli/system\.c:|base/text\.h:.*<locale)' || true
}

# This and the next print a line "user used" for each dependency.
folder_pairs() {
    for folder in $folders; do
        for used in $(allowed "$folder"); do
            echo "$folder $used"
        done
    done
}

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
report 'These uses of POSIX belong in os/ or cli/system.c:' "$(stray_posix)"
report 'The table in this script lets folders use each other:' "$(folder_pairs | circles)"
report 'These files include each other:' "$(file_pairs | circles)"
exit $status
