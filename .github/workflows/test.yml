# NOT YET RUN. This file has passed actionlint, and has never run on GitHub. Nothing in it has run on macOS or on
# Arm hardware. Remove this notice after its first green run.
name: Test and build wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  CITTERT_REQUIRE_OPENMP: "1"

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run

  core:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: test-clang }
          - { os: ubuntu-24.04-arm, target: test-core }
          - { os: macos-15, target: test-core }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes clang libomp-dev
      - if: runner.os == 'macOS'
        run: brew install libomp
      - run: make ${{ matrix.target }}

  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: make shipping-wheel sdist
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.os }}
          path: dist/cittert-*
          if-no-files-found: error
