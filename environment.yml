# What building and running opsieve needs. `./dev` installs it into .env/.
name: opsieve
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=16.2
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - libprotobuf=7.35
  - libonnx=1.22
  - onnxruntime-cpp=1.24.2=*cpu
  - libhwy=1.4
  - cli11=2.7
  - nlohmann_json=3.12
  - inja=3.5
  - tomlplusplus=3.3
  - fmt=12.1
  - mimalloc=3.4
  - libzip=1.11
  - libffi=3.7
  - flatbuffers=25.12
  - python=3.11
  - onnx=1.22
  - onnxruntime=1.26.0=*cpu
  - numpy=2.4
