#!/bin/bash
# Tags a commit, on no branch, whose action.yml pulls a prebuilt image and so compiles nothing.
#
# Usage: scripts/forges/tag-release.sh VERSION_TAG MAJOR_TAG IMAGE
set -euo pipefail
version=$1 major=$2 image=$3

git checkout --quiet --detach
sed -i -e '/# A release replaces this/d' -e "s|^  image: Dockerfile\$|  image: docker://$image|" action.yml
grep --quiet --fixed-strings "image: docker://$image" action.yml
git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
    commit --quiet --message "Release $version" action.yml
git tag "$version"
git tag --force "$major"
