# libFuzzer harnesses. Without OPSIEVE_SANITIZE they are never built, and are here for clang-tidy.
add_library(harness OBJECT harness.cpp)
target_include_directories(harness PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(harness PUBLIC opsieve_formats)
target_link_options(harness INTERFACE LINKER:--wrap=_Znwm)

add_library(message_mutator OBJECT message_mutator.cpp)
target_link_libraries(message_mutator PUBLIC harness protobuf::libprotobuf)

add_executable(write_cases write_cases.cpp)
target_link_libraries(write_cases PRIVATE opsieve_generate)

# fuzzer(NAME DEPENDENCY...) builds NAME.cpp as fuzz_NAME.
function(fuzzer name)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  if(OPSIEVE_SANITIZE)
    add_test(NAME fuzz_${name}
             COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/run.py $<TARGET_FILE:fuzz_${name}>)
    set_tests_properties(fuzz_${name} PROPERTIES LABELS sanitized)
    add_dependencies(sanitized fuzz_${name} write_cases)
  endif()
endfunction()

fuzzer(stored_case harness message_mutator)
fuzzer(onnx_model harness message_mutator ONNX::onnx_proto)
fuzzer(nnapi_message harness message_mutator)
fuzzer(numpy_file harness)
fuzzer(worker_reply harness)
foreach(source messages crash symbols)  # the whole part would bring the worker and its plug-ins along
  target_sources(fuzz_worker_reply PRIVATE ${PROJECT_SOURCE_DIR}/src/run/${source}.cpp)
endforeach()
target_compile_definitions(fuzz_worker_reply PRIVATE SMALL_LIBRARY="$<TARGET_FILE:fmt::fmt>")
fuzzer(launch_block opsieve_headers)
target_sources(fuzz_launch_block PRIVATE ${PROJECT_SOURCE_DIR}/examples/aicpu/kernels.cpp)
