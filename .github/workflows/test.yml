# The whole suite on Linux. On Windows and macOS, the tests that need neither a display nor the real `claude`.
name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-22.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
      - run: rustup toolchain install 1.95 --profile default --no-self-update && rustup default 1.95
      - run: .ci/run

  core:
    strategy:
      fail-fast: false
      matrix:
        runner: [windows-2022, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      # Tests compare generated files and fixtures byte for byte.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install 1.95 --profile minimal --no-self-update && rustup default 1.95
      - run: npm ci --prefix ui --omit=dev --ignore-scripts
      - name: Put GNU's programs first, since the tests play their commands
        if: runner.os == 'macOS'
        run: |
          brew install bash coreutils findutils gawk gnu-sed grep
          for name in coreutils findutils gawk gnu-sed grep; do
            echo "$(brew --prefix "$name")/libexec/gnubin"
          done >>"$GITHUB_PATH"
      - name: Keep scratch homes out of /var, which the guard's cases name
        if: runner.os == 'macOS'
        run: echo TMPDIR=/private/tmp >>"$GITHUB_ENV"
      - name: Give scratch folders a path without a short name such as RUNNER~1
        if: runner.os == 'Windows'
        run: printf '%s\n' "TEMP=$RUNNER_TEMP" "TMP=$RUNNER_TEMP" >>"$GITHUB_ENV"
      - run: cargo build --workspace --locked
      - run: >-
          cargo test --locked --no-fail-fast -p countersign -p countersign-paths -p countersign-guard
          -p countersign-render -p countersign-store -p countersign-review
