# What other projects use, through find_package(opsieve) or add_subdirectory.
add_subdirectory(include)
install(TARGETS opsieve_headers EXPORT opsieve)
install(DIRECTORY include/opsieve DESTINATION include)

# opsieve/operator.hpp is made of the parts' own headers, whose inline arithmetic must be rounded as written.
target_include_directories(opsieve_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
                                                     $<INSTALL_INTERFACE:include/opsieve/parts>)
target_compile_features(opsieve_library INTERFACE cxx_std_23)
target_compile_options(opsieve_library INTERFACE -ffp-contract=off)
foreach(part base tensor graph solve bounds ops)
  install(DIRECTORY src/${part} DESTINATION include/opsieve/parts FILES_MATCHING PATTERN *.hpp)
endforeach()

function(opsieve_offer target name)
  # CMake would keep room for the later path with empty entries, which stand for the current folder: a fuzzer
  # would then load whatever libonnx.so lies there.
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} BUILD_WITH_INSTALL_RPATH ON)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE)
    add_executable(opsieve::${name} ALIAS ${target})
  else()
    add_library(opsieve::${name} ALIAS ${target})
  endif()
  if(type STREQUAL SHARED_LIBRARY)
    target_link_libraries(${target} INTERFACE opsieve_headers)
  endif()
  install(TARGETS ${target} EXPORT opsieve LIBRARY DESTINATION lib)
endfunction()

opsieve_offer(opsieve cli)
opsieve_offer(opsieve_library opsieve)
opsieve_offer(opsieve_fuzzer fuzzer)
opsieve_offer(tensor_library tensor)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(opsieve-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT opsieve NAMESPACE opsieve:: FILE opsieve-config.cmake DESTINATION lib/cmake/opsieve)
install(FILES ${PROJECT_BINARY_DIR}/opsieve-config-version.cmake DESTINATION lib/cmake/opsieve)
# The targets are here already, so a later find_package in this build has nothing to do.
file(TOUCH ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/opsieve-config.cmake)
file(COPY ${PROJECT_BINARY_DIR}/opsieve-config-version.cmake DESTINATION ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR})

install(FILES packaging/completions/opsieve.bash DESTINATION share/bash-completion/completions RENAME opsieve)
install(FILES packaging/completions/opsieve.zsh DESTINATION share/zsh/site-functions RENAME _opsieve)
install(FILES packaging/completions/opsieve.fish DESTINATION share/fish/vendor_completions.d)
