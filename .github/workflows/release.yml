name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  archive:
    strategy:
      matrix:
        include:
          - {target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, options: ""}
          - {target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, options: --arm64}
          - {target: aarch64-apple-darwin, runner: macos-15, options: --cli aarch64-apple-darwin}
          - {target: x86_64-apple-darwin, runner: macos-15-intel, options: --cli x86_64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Check the tag, and install the tools
        run: |
          grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml || { echo "::error::The tag is not Cargo.toml's version." && exit 1; }
          rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$rust" --profile minimal --target x86_64-unknown-linux-gnu
          rustup default "$rust"
          grep -E '^(cargo-lambda|ziglang)==' tests/e2e/requirements.txt | xargs pip install
      - run: infra/release ${{ matrix.options }}
      - name: Run the demo from the archive
        working-directory: dist
        env:
          TARGET: ${{ matrix.target }}
        run: |
          name=aftercare-${GITHUB_REF_NAME#v}-$TARGET
          tar -xzf "$name.tar.gz"
          "$name/aftercare" demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*.tar.gz*
          if-no-files-found: error

  publish:
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum --check ./*.sha256
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes "Read CHANGELOG.md before you upgrade." ./*.tar.gz*
