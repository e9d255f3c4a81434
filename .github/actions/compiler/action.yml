name: compiler
description: Installs what a runner lacks to build percl with ONNX export. CMake fetches the rest.
runs:
  using: composite
  steps:
    - if: runner.os == 'Linux'
      shell: bash
      run: sudo apt-get update && sudo apt-get install --yes ninja-build protobuf-c-compiler
    - if: runner.os == 'macOS'
      shell: bash
      run: brew install ninja protobuf-c
    - if: runner.os == 'Windows'
      id: msys2
      uses: msys2/setup-msys2@v2
      with:
        msystem: UCRT64
        pacboy: gcc:p ninja:p protobuf-c:p
    - if: runner.os == 'Windows'
      shell: bash
      env:
        MSYS2: ${{ steps.msys2.outputs.msys2-location }}
      run: |
        printf '%s\\ucrt64\\bin\n' "$MSYS2" >>"$GITHUB_PATH"
        printf 'CC=gcc\nCMAKE_GENERATOR=Ninja\n' >>"$GITHUB_ENV"
