#!/bin/sh
# Installs a wheel and its extra "cpu" in a new Debian folder that has only Python, and trains there.
# It needs root, debootstrap and 2 GB, and takes minutes.
#
#   scripts/check-wheel.sh WHEEL TABLE.csv TARGET_COLUMN [DEBIAN_FOLDER]
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
debian=${4:-$scratch/debian}
[ -x "$debian/usr/bin/python3" ] ||
    debootstrap --variant=minbase --include=python3-venv bookworm "$debian"

# Intel's driver reads /proc. The mount ends with the command.
inside() {
    unshare --mount-proc="$debian/proc" \
        chroot "$debian" /usr/bin/env -i HOME=/try PATH=/try/venv/bin:/usr/bin "$@"
}

rm -rf "$debian/try"
mkdir "$debian/try"
cp "$2" "$debian/try/table.csv"
python3 -m pip download --quiet --only-binary :all: --python-version 3.11 --dest "$debian/try" \
    "$1[cpu]" pandas
inside python3 -m venv /try/venv
inside pip install --quiet --no-index --find-links /try percl
inside percl devices 2>&1 | grep -F 'pip install "percl[cpu]"'
inside pip install --quiet --no-index --find-links /try 'percl[cpu]' pandas
inside python - "$3" <<'PYTHON'
import sys
import pandas, percl
X = pandas.read_csv("/try/table.csv")
y = X.pop(sys.argv[1])
print("accuracy", percl.TabularClassifier().fit(X, y).score(X, y))
PYTHON
inside percl train /try/table.csv --target "$3" --quiet -o /try/model
inside percl export /try/model --to onnx -o /try/model.onnx
