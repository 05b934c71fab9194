opsieve_part(run opsieve_tensor ${CMAKE_DL_LIBS})
opsieve_tests(run opsieve_run ONNX::onnx protobuf::libprotobuf)

if(OPSIEVE_TESTS)
  add_library(faulty_plugin MODULE ${PROJECT_SOURCE_DIR}/tests/run/plugins/faulty.c)
  target_include_directories(faulty_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(faulty_plugin PRIVATE REAL_PLUGIN="$<TARGET_FILE:onnxruntime_plugin>")
  set_target_properties(faulty_plugin PROPERTIES PREFIX "" OUTPUT_NAME faulty)
  target_compile_definitions(run_test PRIVATE FAULTY_PLUGIN="$<TARGET_FILE:faulty_plugin>")
  add_dependencies(run_test faulty_plugin)

  # For clang-tidy; their test builds them with instrumentation.
  add_library(instrumented OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/coverage/puzzle.c
                                                   ${PROJECT_SOURCE_DIR}/examples/libfuzzer/harness.c)
  target_include_directories(instrumented PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(instrumented PRIVATE REAL_PLUGIN="")

  add_library(faulty_kernels MODULE ${PROJECT_SOURCE_DIR}/tests/run/plugins/faulty_kernels.c)
  target_include_directories(faulty_kernels PRIVATE ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(faulty_kernels PROPERTIES PREFIX "")

  add_library(sized MODULE ${PROJECT_SOURCE_DIR}/tests/run/plugins/sized.c)
  target_include_directories(sized PRIVATE ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(sized PROPERTIES PREFIX "")
endif()
