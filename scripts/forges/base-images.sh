#!/bin/bash
# Builds stand-ins for the Dockerfile's two base images, for a machine that reaches Debian's
# packages but no image registry. They trust this machine's certificates: never publish them.
#
# Usage, as root with mmdebstrap, buildah and runc:
#   scripts/forges/base-images.sh FOLDER && . FOLDER/env
set -euo pipefail

mkdir -p "$1"
folder=$(realpath "$1")
dockerfile=$(dirname "$0")/../../Dockerfile

image_of() {
    awk -v stage="$1" '$1 == "FROM" && $4 == stage { print $2 }' "$dockerfile"
}

configure_store() {
    printf '[storage]\ndriver = "overlay"\ngraphroot = "%s/images"\nrunroot = "%s/state"\n' \
        "$folder" "$folder" >"$folder/storage.conf"
    printf '[[registry]]\nlocation = "docker.io"\nblocked = true\n' >"$folder/registries.conf"
    # A sandbox seldom has systemd, a bridge network or the right to raise limits.
    printf '%s\n' '[engine]' 'runtime = "runc"' 'cgroup_manager = "cgroupfs"' 'events_logger = "file"' \
        '[containers]' 'netns = "host"' 'default_ulimits = ["nproc=4096:4096", "nofile=4096:4096"]' \
        >"$folder/containers.conf"
    printf 'export CONTAINERS_%s=%q\n' CONF "$folder/containers.conf" \
        STORAGE_CONF "$folder/storage.conf" REGISTRIES_CONF "$folder/registries.conf" >"$folder/env"
}

# Prints a container with a minimal Debian that leaves out what the slim images leave out.
slim_debian() {
    local container sources
    container=$(buildah from scratch)
    sources=$(find /etc/apt -name debian.sources -o -name sources.list | sort -r | head -n 1)
    apt-config dump Acquire | grep -E '^Acquire::(https?::|Check-)' >"$folder/apt.conf" || true
    mmdebstrap --quiet --variant=minbase --aptopt="$folder/apt.conf" \
        --dpkgopt='path-exclude=/usr/share/'{doc,info,locale,man}'/*' \
        --dpkgopt='path-include=/usr/share/doc/*/copyright' \
        bookworm "$folder/debian.tar" "$sources"
    {
        buildah add "$container" "$folder/debian.tar" /
        buildah copy "$container" /usr/local/share/ca-certificates{,}
        buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
    } >/dev/null
    rm "$folder/debian.tar"
    echo "$container"
}

add_rust() {
    buildah run --isolation chroot --env DEBIAN_FRONTEND=noninteractive "$1" sh -c \
        'apt-get update && apt-get install --yes --no-install-recommends ca-certificates gcc libc6-dev'
    cp -a "$(rustc --print sysroot)"/{bin,lib} "$(buildah mount "$1")/usr/local"
    buildah config --env CARGO_HOME=/usr/local/cargo "$1"
} >/dev/null

configure_store
# shellcheck source=/dev/null
. "$folder/env"
container=$(slim_debian)
buildah commit --quiet "$container" "docker.io/library/$(image_of runtime)"
add_rust "$container"
buildah commit --quiet --rm "$container" "docker.io/library/$(image_of build)"
