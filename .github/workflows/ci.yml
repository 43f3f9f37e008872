name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: bash .ci/run

  systems:
    strategy:
      fail-fast: false
      matrix:
        include:
          - system: ubuntu-24.04-arm
          - system: macos-latest
          - system: windows-latest
          - system: macos-15-intel  # PyTorch and Ray have no build for it.
            packages: . pytest pytest-xdist hypothesis regex
            tests: tests/core tests/compatibility/test_saved_models.py tests/models/test_contract.py tests/text/test_tokeniser.py
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    env:
      PYTHONUTF8: 1  # Tests write their files in Python's default encoding.
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install --constraint constraints.txt --editable ${{ matrix.packages || '".[test]"' }}
      - run: pytest --numprocesses auto --dist loadfile ${{ matrix.tests }}

  wheels:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: make wheels
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist/*.whl
