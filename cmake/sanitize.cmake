# The build of `./dev sanitize`. Its target `sanitized`, and the tests with that label, are the core's suites and the
# harnesses of tests/fuzz; nothing else is meant to be built with these flags.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -DNDEBUG -D_GLIBCXX_ASSERTIONS")
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)  # so that one precompiled header fits libraries and programs
add_compile_options(-fsanitize=address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all
                    -fsanitize-coverage=inline-8bit-counters,pc-table
                    -fsanitize-coverage-ignorelist=${CMAKE_CURRENT_LIST_DIR}/sanitize_uncounted.txt)
add_link_options(-fsanitize=address,undefined)
add_custom_target(sanitized)

function(finish_sanitizer_build)
  set(prelude ${PROJECT_SOURCE_DIR}/cmake/sanitize_prelude.hpp)
  target_precompile_headers(opsieve_base PRIVATE ${prelude})
  foreach(part tensor graph solve bounds ops formats generate)
    target_precompile_headers(opsieve_${part} REUSE_FROM opsieve_base)
  endforeach()
  foreach(user message_mutator fuzz_onnx_model)
    target_precompile_headers(${user} REUSE_FROM opsieve_base)
  endforeach()
  # Tracing comparisons is slow, and helps only where bytes are parsed.
  foreach(parser opsieve_graph opsieve_formats fuzz_worker_reply fuzz_launch_block)
    target_compile_options(${parser} PRIVATE -fsanitize-coverage=trace-cmp)
  endforeach()

  target_precompile_headers(solve_test PRIVATE ${prelude} <gmock/gmock.h>)
  foreach(suite solve tensor graph bounds ops formats generate)
    if(NOT suite STREQUAL solve)
      target_precompile_headers(${suite}_test REUSE_FROM solve_test)
    endif()
    add_dependencies(sanitized ${suite}_test)
    get_target_property(folder ${suite}_test SOURCE_DIR)
    set_tests_properties(${suite} DIRECTORY ${folder} PROPERTIES LABELS sanitized
                         ENVIRONMENT GTEST_FILTER=-*.ReachesEvery*)  # minutes of draws, only to count them
  endforeach()
endfunction()
cmake_language(DEFER CALL finish_sanitizer_build)
