# Builds and tests each cell that `hipgen matrix` lists, so hip.toml holds the only list.
variables:
  # HIPGEN_INSTALL is a shell command that puts hipgen on PATH or in .hipgen-ci/bin.
  # Set it in the project's CI/CD variables, or here:
  # HIPGEN_INSTALL: cargo install --locked --root .hipgen-ci --git URL --tag TAG

  # Any glibc image in which that command works. It needs no ROCm, CUDA or C++ compiler.
  HIPGEN_IMAGE: "rust:1"

list cells:
  stage: build
  image: $HIPGEN_IMAGE
  script:
    - bash -eo pipefail -c "${HIPGEN_INSTALL:?set it to a command that installs hipgen}"
    - export PATH="$PWD/.hipgen-ci/bin:$PATH"
    - hipgen matrix --format gitlab > hipgen-cells.yml
  artifacts:
    paths: [hipgen-cells.yml]

cells:
  stage: test
  trigger:
    include:
      - artifact: hipgen-cells.yml
        job: list cells
    strategy: depend
