on:
  workflow_call:
    inputs: {region: {type: string}, dry: {type: boolean}, share: {type: number}}
jobs:
  deploy:
    runs-on: ubuntu-24.04
    steps: [{run: make deploy}]
