# docs/install.md says how to build it. The pins are those of environment.yml.
context:
  project: ${{ load_from_file("../../CMakeLists.txt") | split("project(opsieve VERSION ") | last }}

package:
  name: opsieve
  version: ${{ project | split(" ") | first }}

source:
  path: ../..

build:
  script: build.sh
  dynamic_linking:
    # Relocation makes a RUNPATH into an RPATH, which would also serve our libraries to the user's plug-in.
    # So build.sh sees to lib/opsieve.
    binary_relocation: [bin/opsieve, lib/libopsieve*.so]

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake 4.4.*
    - ninja 1.13.*
    - patchelf
  host:
    - libprotobuf 7.35.*
    - libonnx 1.22.*
    - libhwy 1.4.*
    - cli11 2.7.*
    - nlohmann_json 3.12.*
    - inja 3.5.*
    - tomlplusplus 3.3.*
    - fmt 12.1.*
    - mimalloc 3.4.*
    - libzip 1.11.*
    - libffi 3.7.*
    - flatbuffers 25.12.*
    - python 3.11.*
    - pip
    # For their headers alone: a target opens its runtime when it starts.
    - onnxruntime-cpp 1.24.2.* *cpu
    - onednn 3.13.*
  ignore_run_exports:
    from_package: [onnxruntime-cpp, onednn, flatbuffers]
  run:
    - python
    - pip
    - numpy
    - onnx 1.22.*
    - onnxruntime >=1.26 *cpu

tests:
  - script:
      - opsieve fuzz --target onnxruntime --ops Neg,Abs --dtypes float32 --cases 20 --seed 1 --jobs 1 --out out

about:
  summary: A fuzzer for neural-network kernels, runtimes and compilers
