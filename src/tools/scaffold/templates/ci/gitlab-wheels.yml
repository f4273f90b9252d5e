
# Set PIP_FIND_LINKS to the folder or page that has hipgen's wheel. For PyTorch on AMD, also set
# ROCM_INDEX_URL to the index that has its builds for ROCm.
wheel:
  stage: build
  image: "python:3"
  parallel:
    matrix:
      - CELL: [@cells@]
  script:
    - case $CELL in amd*) export PIP_EXTRA_INDEX_URL="${ROCM_INDEX_URL:-}" ;; esac
    - python3 -m pip wheel . --no-deps --wheel-dir "dist/$CELL" -C cell="$CELL" -C locked=true
  artifacts:
    paths: [dist]
