# All that runs in a worker process. It goes to lib/opsieve, in a build tree as in an installed one.
set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_SHARED_MODULE_PREFIX "")
set(CMAKE_INSTALL_RPATH "$ORIGIN/env/lib")
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)  # see cmake/package.cmake
include_directories(${PROJECT_SOURCE_DIR}/include)
# A plain RPATH would also serve our libraries to the user's plug-in, ahead of its own.
add_link_options(LINKER:--enable-new-dtags)

# lib/opsieve/env is where targets look for their runtimes and for Python.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
cmake_path(GET Python3_EXECUTABLE PARENT_PATH python_bin)
cmake_path(GET python_bin PARENT_PATH environment)
cmake_path(RELATIVE_PATH Python3_SITEARCH BASE_DIRECTORY ${environment} OUTPUT_VARIABLE site_packages)
file(MAKE_DIRECTORY ${folder})
file(CREATE_LINK ${environment} ${folder}/env SYMBOLIC)

add_library(opsieve_host OBJECT host/answer.cpp host/coverage.cpp host/crashes.cpp host/keeper.cpp host/server.cpp)
target_include_directories(opsieve_host PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(opsieve_host PUBLIC ${CMAKE_DL_LIBS})

file(GLOB kernel_calls CONFIGURE_DEPENDS host/calls/*.cpp)
add_executable(opsieve-worker host/main.cpp ${kernel_calls})
target_link_libraries(opsieve-worker PRIVATE opsieve_host opsieve_tensor)
set_target_properties(opsieve-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
# An instrumented target finds its callbacks here.
target_link_options(opsieve-worker PRIVATE LINKER:--export-dynamic-symbol=__san*cov_*,--export-dynamic-symbol=opsieve_*)

# It joins the user's interpreter, whose C++ library may be older than ours.
add_library(python_host MODULE)
target_link_libraries(python_host PRIVATE opsieve_host)
target_link_options(python_host PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
configure_file(python/opsieve_python.py ${folder} COPYONLY)

install(TARGETS opsieve-worker python_host DESTINATION lib/opsieve)
add_dependencies(opsieve_run opsieve-worker python_host)

# opsieve_plugin(NAME) builds the sources of the current folder as NAME_plugin, into lib/opsieve/NAME.so.
function(opsieve_plugin name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name}_plugin MODULE ${sources})
  set_target_properties(${name}_plugin PROPERTIES OUTPUT_NAME ${name})
  target_compile_definitions(${name}_plugin PRIVATE OPSIEVE_SITE_PACKAGES="${site_packages}")
  target_link_libraries(${name}_plugin PRIVATE ${CMAKE_DL_LIBS})
  install(TARGETS ${name}_plugin DESTINATION lib/opsieve)
  add_dependencies(opsieve_plugins ${name}_plugin)
endfunction()

# opsieve_declarations(NAME) gives a plug-in the reader of targets/declared, and NAME.toml beside it.
function(opsieve_declarations name)
  target_link_libraries(${name}_plugin PRIVATE opsieve_declared)
  configure_file(${name}.toml ${folder} COPYONLY)
  install(FILES ${name}.toml DESTINATION lib/opsieve)
endfunction()

# Each folder skips itself if its runtime's headers are absent.
add_custom_target(opsieve_plugins)
if(PROJECT_IS_TOP_LEVEL)  # a parent project may have plugins of its own
  add_custom_target(plugins)
  add_dependencies(plugins opsieve_plugins)
endif()
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH plugin_folder)
  add_subdirectory(${plugin_folder})
endforeach()

install(FILES python/opsieve_python.py DESTINATION lib/opsieve)
# `./dev install` has put an environment of its own there; a plain install shares the one it was built with.
# Installed into that very environment, as a package is, it can move with it.
install(CODE "set(link \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/opsieve/env\")
  if(NOT EXISTS \"\${link}\" AND CMAKE_INSTALL_PREFIX STREQUAL \"${environment}\")
    file(CREATE_LINK ../.. \"\${link}\" SYMBOLIC)
  elseif(NOT EXISTS \"\${link}\")
    file(CREATE_LINK \"${environment}\" \"\${link}\" SYMBOLIC)
  endif()")

if(OPSIEVE_TESTS)
  add_library(example_plugin MODULE ${PROJECT_SOURCE_DIR}/examples/plugin/plugin.c)
endif()
