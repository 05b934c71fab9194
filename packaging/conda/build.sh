#!/usr/bin/env bash
set -euo pipefail

# OpenVINO's headers come with its wheel. Nothing of it goes into the package.
PIP_NO_INDEX=false "$PYTHON" -m pip install --quiet --no-deps --no-compile --root-user-action=ignore --target wheel \
  "$(grep -o 'openvino==[0-9.]*' environment-targets.yml)"

# With the prefix in no __FILE__, an installer has no binary to edit.
export CXXFLAGS="$CXXFLAGS -fmacro-prefix-map=$PREFIX/= -fmacro-prefix-map=$SRC_DIR/="

# shellcheck disable=SC2086  # it holds several options
cmake -S . -B build -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX" -DPython3_EXECUTABLE="$PYTHON" \
  -DOPENVINO_HEADERS="$SRC_DIR/wheel/openvino/include"
cmake --build build --parallel "$CPU_COUNT"
cmake --install build --strip

# shellcheck disable=SC2016  # $ORIGIN is the loader's
patchelf --set-rpath '$ORIGIN/env/lib' "$PREFIX"/lib/opsieve/{*.so,opsieve-worker}
