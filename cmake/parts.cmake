# opsieve_part(NAME DEPENDENCY...) builds the sources below the current folder as opsieve_NAME.
function(opsieve_part name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(opsieve_${name} STATIC ${sources})
  target_include_directories(opsieve_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(opsieve_${name} PUBLIC ${ARGN})
endfunction()

# opsieve_tests(NAME DEPENDENCY...) builds tests/NAME/*.cpp as NAME_test.
function(opsieve_tests name)
  if(OPSIEVE_TESTS)
    file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${name}/*.cpp)
    add_executable(${name}_test ${sources})
    target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_compile_options(${name}_test PRIVATE -O0)  # halves their compile time
    target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
    set_target_properties(${name}_test PROPERTIES BUILD_WITH_INSTALL_RPATH OFF)
    add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
  endif()
endfunction()
