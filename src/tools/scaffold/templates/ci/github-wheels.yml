
  wheel:
    name: wheel ${{ matrix.cell }}
    strategy:
      fail-fast: false
      matrix:
        cell: [@cells@]
    runs-on: ubuntu-latest
    env:
      CELL: ${{ matrix.cell }}
      # The folder or page that has hipgen's wheel. Set the repository variable, or write it here.
      PIP_FIND_LINKS: ${{ vars.PIP_FIND_LINKS }}
      # Needed only for PyTorch on AMD: the index that has its builds for ROCm.
      PIP_EXTRA_INDEX_URL: ${{ startsWith(matrix.cell, 'amd') && vars.ROCM_INDEX_URL || '' }}
      HIPGEN_DEBIAN_MIRROR: ${{ vars.HIPGEN_DEBIAN_MIRROR }}
    steps:
      - uses: actions/checkout@v7
      - name: Build the wheel
        run: |
          python3 -m venv .hipgen-ci/venv
          .hipgen-ci/venv/bin/pip wheel . --no-deps --wheel-dir dist -C cell="$CELL" -C locked=true
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.cell }}
          path: dist/*.whl
