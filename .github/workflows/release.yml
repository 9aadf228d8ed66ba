# For a tag such as v0.2.0, drafts a release with a wheel, an MCP bundle and a binary for each system.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, system: linux-x86_64 }
          - { runner: ubuntu-24.04-arm, system: linux-aarch64 }
          - { runner: macos-15, system: macos-aarch64 }
          - { runner: windows-2025, system: windows-x86_64, ending: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      SYSTEM: ${{ matrix.system }}
      ENDING: ${{ matrix.ending }}
    steps:
      - uses: actions/checkout@v4
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out wheels
          manylinux: "2_28"
          rust-toolchain: stable
      - name: Install the wheel, and try it
        run: |
          pipx install wheels/*.whl
          test "$(cms-bridge --version)" = "cms-bridge ${GITHUB_REF_NAME#v}"
          cms-bridge call create_content '{"parent": "/Root/Content", "type": "Folder", "name": "Try"}'
          cms-bridge doctor
      - name: Pack its binary
        run: |
          binary=$(pipx environment --value PIPX_BIN_DIR)/cms-bridge$ENDING
          mkdir dist
          cp wheels/*.whl dist
          cp "$binary" "dist/cms-bridge-$SYSTEM$ENDING"
          packaging/bundle "$binary" "dist/cms-bridge-$SYSTEM.mcpb"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: dist

  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --notes 'See CHANGELOG.md.'
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
