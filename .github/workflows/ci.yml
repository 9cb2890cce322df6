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
  ubuntu:
    name: Ubuntu (${{ matrix.steps }})
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        steps: [generated lint workflows darwin, tests bench, race, bubblewrap endurance, agents mcp editor, packages]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # The tests build their programs in temporary folders, which no profile names.
      - name: Allow user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run tools ${{ matrix.steps }}
      - name: Install the .deb, whose profile must be enough on a stock system
        if: matrix.steps == 'packages'
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=1
          sudo apt-get install -y ./dist/parcai_*_linux_amd64.deb
          .ci/main-job /usr/bin

  macos:
    name: macOS
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Black-box tests
        run: go test -count=1 -timeout 30m ./e2e/macos/...
      # Without CI, a test that needs one of Linux's tools is skipped.
      - name: All tests
        if: ${{ !cancelled() }}
        run: env -u CI go test -race -count=1 -timeout 30m ./...
