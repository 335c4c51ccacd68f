name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # Debian packages Chromium as a plain program, which the test of the timeline page needs.
    container: rust:1.95-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: rustup target add aarch64-unknown-linux-gnu x86_64-pc-windows-msvc aarch64-apple-darwin
      - run: .ci/run
  oldest:
    runs-on: ubuntu-latest
    container: rust:1.88-bookworm
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - run: cargo check --locked --workspace --all-features --all-targets
  # `check` is the job for x86-64 Linux.
  platform:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04-arm, windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --no-self-update && rustup default 1.95
      - run: cargo install --locked --debug --path cli
      - run: cargo threadcheck doctor
      - run: cargo test --locked -p neg_tests --lib
      - run: cargo threadcheck test --locked -p neg_tests --lib
      - run: cargo threadcheck test --locked -p threadcheck-runtime --test self_test --test scheduling
      - run: cargo threadcheck test --locked -p threadcheck -p threadcheck-lin --test attribute --test supervisor
      - if: runner.os == 'Linux'
        run: |
          for crates in buggy fixed; do
            cargo threadcheck test --locked --manifest-path "examples/known_bugs/$crates/Cargo.toml" -- --test-threads=1
          done
