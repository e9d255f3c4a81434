# Builds and tests percl on each system. No runner has a GPU, so each uses a driver for its CPU.
# On macOS that is Apple's, which has one only on Intel's processors.
name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  debian:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update && apt-get install --yes git ca-certificates
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD" && .ci/run

  system:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04-arm, macos-15-intel, windows-2022]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/compiler
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install PoCL
        if: runner.os == 'Linux'
        run: scripts/packages.sh build
      - name: Install and register Intel's runtime
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          python -m pip install intel-opencl-rt intel-cmplr-lib-rt
          $folder = "$(python -c 'import sys; print(sys.prefix)')\Library\bin"
          Copy-Item "$folder\OpenCL.dll" "$env:SystemRoot\System32"
          Add-Content $env:GITHUB_PATH $folder
          reg add HKLM\SOFTWARE\Khronos\OpenCL\Vendors /v "$folder\intelocl64.dll" /t REG_DWORD /d 0 /f
      - run: python -m pip install . pytest pandas polars pyarrow safetensors onnxruntime
      - run: cmake -S . -B build -G Ninja -DPERCL_TEST_PYTHON="$(python -c 'import sys; print(sys.executable)')"
      - run: cmake --build build
      - run: build/percl gradcheck
      - run: ctest --test-dir build --output-on-failure
      - run: python -m pytest
