#!/bin/sh
# Unpacks a package of Debian 13 into a new folder, and changes nothing on this system, which must
# be Debian. `download` takes the package alone, and `install` adds all that it depends on.
#
#   scripts/unpack-trixie.sh FOLDER download|install PACKAGE
set -eu
folder=${1:?give the folder} action=${2:?give download or install} package=${3:?give the package}
mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$(cd "$(dirname "$folder")" && pwd)/trixie.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/archives/partial"

# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main non-free" \
    >"$work/sources.list"
set -- -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=- \
    -o Dir::State::Lists="$work/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$work"
apt-get "$@" update
(cd "$work/archives" && apt-get "$@" --download-only --no-install-recommends "$action" "$package")
for archive in "$work"/archives/*.deb; do
    dpkg -x "$archive" "$work/root"
done
mv "$work/root" "$folder"
