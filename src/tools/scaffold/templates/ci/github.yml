# Builds and tests each cell that `hipgen matrix` lists, so hip.toml holds the only list.
name: hipgen

on:
  push:
  pull_request:

permissions:
  contents: read

env:
  # A shell command that puts hipgen on PATH or in .hipgen-ci/bin, such as
  #   cargo install --locked --root .hipgen-ci --git URL --tag TAG
  # Set the repository variable, or write the command here.
  HIPGEN_INSTALL: ${{ vars.HIPGEN_INSTALL }}

defaults:
  run:
    shell: bash

jobs:
  cells:
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.list.outputs.matrix }}
    steps:
      - uses: actions/checkout@v7
      - name: Install hipgen
        run: |
          bash -eo pipefail -c "${HIPGEN_INSTALL:?set it to a command that installs hipgen}"
          echo "$PWD/.hipgen-ci/bin" >> "$GITHUB_PATH"
      - name: List the cells
        id: list
        run: |
          matrix=$(hipgen matrix --format github)
          printf 'matrix=%s\n' "$matrix" >> "$GITHUB_OUTPUT"

  cell:
    name: ${{ matrix.name }}
    needs: cells
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.cells.outputs.matrix) }}
    runs-on: ${{ matrix.runner || 'ubuntu-latest' }}
    env:
      # Names reach the shell as variables, never as part of a script.
      CELL: ${{ matrix.name }}
      REQUIRE_GPU: ${{ matrix.runner && '1' || '' }}
      HIPGEN_HOME: ${{ github.workspace }}/.hipgen-ci/store
      # Needed only if hip.lock names Debian packages and the runner is not Debian.
      HIPGEN_DEBIAN_MIRROR: ${{ vars.HIPGEN_DEBIAN_MIRROR }}
    steps:
      - uses: actions/checkout@v7
      - name: Install hipgen
        run: |
          bash -eo pipefail -c "${HIPGEN_INSTALL:?set it to a command that installs hipgen}"
          echo "$PWD/.hipgen-ci/bin" >> "$GITHUB_PATH"
      - uses: actions/cache@v6
        with:
          path: ${{ env.HIPGEN_HOME }}
          key: hipgen-${{ runner.arch }}-${{ matrix.toolchain }}-${{ hashFiles('hip.lock') }}
      - name: Build
        run: hipgen build --locked --cell="$CELL"
      - name: Test
        run: hipgen test --locked --cell="$CELL" --junit junit.xml ${REQUIRE_GPU:+--require-gpu}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: junit-${{ strategy.job-index }}
          path: junit.xml
          if-no-files-found: ignore
