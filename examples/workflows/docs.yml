# Stops a pull request that adds a wrong GPU fact, or a gate that shuts out a GPU in `audit_gpus`. Copy to
# .github/workflows/, and in `uses: your-org/smtriage@...` put the repository that holds smtriage and a commit.
name: GPU facts

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: smtriage-facts-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  check:
    name: Check GPU facts
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          fetch-depth: 0 # the base to compare with, and the default branch's settings
          persist-credentials: false
      - uses: your-org/smtriage@0000000000000000000000000000000000000000
