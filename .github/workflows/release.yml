# Run by hand on main; see docs/releasing.md.
name: Release

on:
  workflow_dispatch:
    inputs:
      major-tag:
        description: The tag that users name in `uses:`, which moves to this release.
        default: v1

permissions: {}

concurrency: release

jobs:
  binary:
    if: github.ref == 'refs/heads/main'
    strategy:
      matrix:
        include:
          # The oldest Ubuntu on offer, for the oldest glibc.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: macos-latest, target: x86_64-apple-darwin }
          - { runner: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
      PROGRAM: ptxlint${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - shell: bash
        run: |
          rustup target add "$TARGET"
          cargo build --release --locked --target "$TARGET" --bin ptxlint
          cp "target/$TARGET/release/$PROGRAM" .
          tar -czf "ptxlint-$TARGET.tar.gz" "$PROGRAM" LICENSE
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: ${{ matrix.target }}
          path: ptxlint-*.tar.gz

  image:
    if: github.ref == 'refs/heads/main'
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, platform: amd64 }
          - { runner: ubuntu-24.04-arm, platform: arm64 }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write # the image
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_SHA-$PLATFORM
          docker build --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag "$image" .
          docker run --rm "$image" --version
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$image"
        env:
          PLATFORM: ${{ matrix.platform }}
          GH_TOKEN: ${{ github.token }}

  publish:
    needs: [binary, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write # the tags and the release
      packages: write # the image's tags
    env:
      GH_TOKEN: ${{ github.token }}
      MAJOR: ${{ inputs.major-tag }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: actions/download-artifact@634f93cb2916e3fdff6788551b99b062d0335ce0 # v5.0.0
        with:
          path: dist
          merge-multiple: true
      - name: Read the version, which must be new
        id: version
        run: |
          tag=v$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[0].version')
          gh auth setup-git
          test -z "$(git ls-remote --tags origin "$tag")"
          echo "tag=$tag" >>"$GITHUB_OUTPUT"
      - name: Publish the image, the tags and the binaries
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$image:$TAG" --tag "$image:$MAJOR" "$image:$GITHUB_SHA"-{amd64,arm64}
          digest=$(docker buildx imagetools inspect "$image:$TAG" --format '{{.Manifest.Digest}}')
          scripts/forges/tag-release.sh "$TAG" "$MAJOR" "$image@$digest"
          git push --atomic origin "refs/tags/$TAG" "+refs/tags/$MAJOR"
          (cd dist && sha256sum ptxlint-* >SHA256SUMS)
          gh release create "$TAG" --verify-tag --generate-notes dist/*
        env:
          TAG: ${{ steps.version.outputs.tag }}
