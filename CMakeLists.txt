cmake_minimum_required(VERSION 3.28)
project(opsieve VERSION 0.1.0 LANGUAGES C CXX)

option(OPSIEVE_TESTS "Build the tests and benchmarks" OFF)
option(OPSIEVE_SANITIZE "With the tests and clang: build for ./dev sanitize" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/opsieve)
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)  # ld does not escape spaces, so every build would link again
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib/opsieve/env/lib")
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
elseif(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2 -DNDEBUG)  # the build type is the parent project's to choose
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # plug-ins link parts too

# Seeded values and error-free sums need every operation rounded as written: no contraction.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno -fno-semantic-interposition)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX REQUIRED)
find_package(nlohmann_json REQUIRED)

include(cmake/parts.cmake)
if(OPSIEVE_TESTS)
  find_package(GTest REQUIRED)
  enable_testing()
endif()
if(OPSIEVE_SANITIZE)
  include(cmake/sanitize.cmake)
endif()

# Each part uses only those before it.
foreach(part base tensor graph solve bounds ops formats generate run triage fuzzer report campaign cli)
  add_subdirectory(src/${part})
endforeach()
add_subdirectory(targets)
add_subdirectory(bench EXCLUDE_FROM_ALL)
include(cmake/package.cmake)
if(OPSIEVE_TESTS)
  add_subdirectory(examples/own-operator EXCLUDE_FROM_ALL)  # for clang-tidy; its test builds it out of the tree
  add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
endif()
