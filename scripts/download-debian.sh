#!/bin/sh
# Downloads from Debian's archive into the current folder, and leaves the system's apt as it is.
#
#   scripts/download-debian.sh RELEASE source PACKAGE...          their source archives
#   scripts/download-debian.sh RELEASE ARCHITECTURE PACKAGE...    they, and all that they depend on
set -eu
release=$1 kind=$2
shift 2
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial"
touch "$state/status"
type=deb architecture=$kind
[ "$kind" != source ] || type=deb-src architecture=amd64
echo "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
    "http://deb.debian.org/debian $release main" >"$state/sources.list"

private_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$state/lists" -o Dir::State::Status="$state/status" \
        -o Dir::Cache="$state" -o Dir::Cache::Archives="$PWD" -o Acquire::Languages=none \
        -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
        -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=true "$@" >&2
}

private_apt update
if [ "$kind" = source ]; then
    private_apt source --download-only "$@"
else
    private_apt install --yes --download-only --no-install-recommends "$@"
fi
