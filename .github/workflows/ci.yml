# This file passes actionlint, and has never run on GitHub.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # .ci/run installs Debian's Chromium and Postgres. Ubuntu's Chromium is only a snap.
    container:
      image: node:20-bookworm
      # The tests of a killed stack leave orphans to reap, and Chromium needs shared memory.
      options: --init --shm-size=1g
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # For MySQL 8 and Node 24, which Debian does not have.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
