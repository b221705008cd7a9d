# Builds the packages for a tag, and attaches them to a draft of its release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  cross:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/package.sh --only x86_64-linux --only aarch64-linux --only x86_64-windows
      - uses: actions/upload-artifact@v4
        with: { name: cross, path: dist/clmark-* }

  macos:
    strategy:
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    env:
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v4
      - run: scripts/package.sh --only native
      - run: target/release/clmark compare docs/samples/pocl docs/samples/h200
      - uses: actions/upload-artifact@v4
        with: { name: "${{ matrix.runner }}", path: dist/clmark-* }

  publish:
    if: github.ref_type == 'tag'
    needs: [cross, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { merge-multiple: true }
      - run: sha256sum clmark-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md." clmark-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
