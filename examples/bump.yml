# Keeps submodule bump pull requests, and the upstreams' references back, current. It is safe to run at any
# time and to cancel. docs/how-to/bump-submodules.md says which token it needs.
name: Bump submodules

on:
  schedule:
    - cron: "17 */12 * * *"
  push:
    branches: [main]
    paths: [rocm-systems, rocm-libraries, debug-tools/rocgdb/source, third-party/sysdeps/linux/amd-mesa/mesa-fork]
  workflow_dispatch:

permissions: {}

concurrency:
  group: bump-submodules

jobs:
  bump:
    runs-on: ubuntu-24.04
    environment: bump # Holds the token, and can be limited to main.
    steps:
      - uses: your-org/control-plane@0000000000000000000000000000000000000000
        with:
          command: bump
          args: --repo ${{ github.repository }} --apply
          token: ${{ secrets.BUMP_TOKEN }}
