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
      - run: .ci/run
  oldest:
    runs-on: ubuntu-latest
    container: rust:1.88-bookworm
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - run: cargo check --locked --workspace --all-features --all-targets
