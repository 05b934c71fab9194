# A nightly campaign in four shards, for .github/workflows/. NOT RUN on GitHub.
#
# The repository's variable OPSIEVE_CHANNEL names a conda channel that holds your build of the package
# (docs/install.md). The run fails if a shard does, or on a finding that known.txt does not list. Start with an empty
# known.txt, and accept a night's findings with `opsieve report campaign --write-baseline known.txt`.
name: Nightly fuzzing

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash -el {0} # a login shell, which activates the environment

jobs:
  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: opsieve
          create-args: -c ${{ vars.OPSIEVE_CHANNEL }} -c conda-forge opsieve
      - name: Fuzz # add --library to test your own build
        env:
          INDEX: ${{ matrix.shard }}
          COUNT: ${{ strategy.job-total }}
        run: |
          opsieve fuzz --target onnxruntime --time 1h --shard "$INDEX/$COUNT" --out "shards/$INDEX" ||
            test $? = 1  # 1 means findings, which the merge judges
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shards
          overwrite: true
          retention-days: 3

  merge:
    needs: fuzz
    if: ${{ !cancelled() }} # what the other shards found counts even if one fails
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: opsieve
          create-args: -c ${{ vars.OPSIEVE_CHANNEL }} -c conda-forge opsieve
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
          path: shards
      - name: Merge
        run: opsieve merge shards/* --out campaign --baseline known.txt --junit junit.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results
          path: |
            campaign
            junit.xml
          overwrite: true
