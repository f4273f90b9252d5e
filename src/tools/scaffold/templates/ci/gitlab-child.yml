# Written by `hipgen matrix --format gitlab`: a child pipeline with one job for each cell.
workflow:
  rules:
    - when: always

variables:
  HIPGEN_IMAGE: "rust:1"

.hipgen:
  image: $HIPGEN_IMAGE
  cache:
    key:
      files: [hip.lock]
      prefix: hipgen-$TOOLCHAIN
    # What is unpacked cannot move, and the checkout's path differs between runners.
    paths: [.hipgen-ci/store/downloads]
    when: always
  script:
    - bash -eo pipefail -c "${HIPGEN_INSTALL:?set it to a command that installs hipgen}"
    - export PATH="$PWD/.hipgen-ci/bin:$PATH" HIPGEN_HOME="$PWD/.hipgen-ci/store"
    - hipgen build --locked --cell="$CELL"
    - hipgen test --locked --cell="$CELL" --junit junit.xml ${REQUIRE_GPU:+--require-gpu}
  artifacts:
    when: always
    reports:
      junit: junit.xml
