#!/bin/sh
# Checks that includes run one way, between the wings of host/ and among files, and that only
# host/base/os/ knows the operating system.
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
    # what base/os/ has or the other headers of base/ define inline.
    grep -nE '^# *include +"[^"]*/' cli/*.[ch] | grep -vE 'include +"(base|cli)/' || true
    # No OpenCL type appears above the engines.
    grep -rnE '^# *include +<CL/' . | grep -vE '^\./backend/(runtime|engines)/' || true
}

# Outside base/os/, a file may include only the libraries and the parts of standard C that work alike
# on every system. That leaves out <ctype.h>, <locale.h>, <signal.h> and <time.h>.
stray_system() {
    standard='errno|float|inttypes|limits|math|stdarg|stdatomic|stdbool|stddef|stdint|stdio|stdlib|string'
    libraries='csv|jansson|mpi|onnx\.pb-c|utf8proc|zlib|(CL|OpenCL|percl)/[a-z_]+'
    systems='_WIN(32|64)|_MSC_VER|__(APPLE|MACH|MINGW(32|64)|CYGWIN|linux|unix|GLIBC)(__)?'
    # Windows lacks these calls, or they take its old code page. strdup and strnlen are everywhere.
    calls='aligned_alloc|fdopen|fileno|fmemopen|fopen|freopen|getenv|getline|mkdtemp|mkstemp'
    calls="$calls|open_memstream|popen|posix_[a-z]+|realpath|remove|rename|setenv|strerror_r"
    calls="$calls|strn?casecmp|strndup|strsep|strtok_r|tmpfile"
    {
        grep -rnE '^# *include +<' . | grep -vE "include +<($standard|$libraries)\.h>"
        grep -rnE "\<($systems|PATH_MAX|FILENAME_MAX)\>|\<($calls)\(" .
        grep -rnE '^# *include +"base/os/(native\.h|posix/|windows/)' .
    } | grep -v '^\./base/os/' || true
    # Within base/os/, only the two systems' folders have their headers.
    grep -nE '^# *include +<' base/os/*.[ch] | grep -vE "include +<($standard|$libraries|time)\.h>" || true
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
report 'These uses of the operating system belong in base/os/:' "$(stray_system)"
report 'These files include each other:' "$(file_pairs | circles)"
exit $status
