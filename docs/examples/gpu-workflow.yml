# Copy to .github/workflows/, and put in the repository and commit of pytest-npb that you use.
name: GPU

on:
  pull_request:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      mode:
        description: Gate against the baseline, or record a new one
        type: choice
        options: [gate, record]
        default: gate

permissions:
  contents: read

jobs:
  npb:
    # A pull request from a fork would run a stranger's code on your machine.
    if: >-
      github.event_name != 'pull_request' ||
      github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/pytest-npb@COMMIT
        with:
          mode: ${{ inputs.mode || 'gate' }}
          class: A
          cupy-version: 14.2.0
          nvrtc-version: 12.9.86
          # paths: tests/benchmarks
          # install: .
