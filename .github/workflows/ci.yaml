name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: actions/setup-go@v7
        with: {go-version-file: go.mod, cache-dependency-path: "**/go.sum"}
      - run: make test
      - run: make demo

  # .ci/tools names Debian's packages, and the tests make namespaces and run containers.
  cluster:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: buildpack-deps:bookworm
      options: --privileged --init
      volumes: [/tmp] # overlay mounts cannot be nested in the container's own
    defaults:
      run: {shell: bash}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - name: Let git work in the runner's checkout as root
        run: git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/setup-go@v7
        with: {go-version-file: go.mod, cache-dependency-path: "**/go.sum"}
      - uses: mamba-org/setup-micromamba@v3
        with: {init-shell: none, generate-run-shell: false}
      - run: source .ci/tools && make lint
      - run: source .ci/tools && make test-cluster

  release:
    if: github.ref_type == 'tag'
    needs: [test, cluster]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: actions/setup-go@v7
        with: {go-version-file: go.mod, cache: false}
      - name: Check that the tag is the source's version
        run: |
          if [ "$GITHUB_REF_NAME" != "v$(make version)" ]; then
            echo "::error::the source is version $(make version); change release in cmd/atoll/internal/version/version.go, and tag that commit"
            exit 1
          fi
      - run: make -j4 dist
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes --prerelease="$PRERELEASE"
