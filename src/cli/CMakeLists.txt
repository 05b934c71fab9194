find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(mimalloc REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(allocator|main)\\.cpp$")
add_library(opsieve_cli OBJECT ${sources})
target_link_libraries(opsieve_cli PRIVATE opsieve_campaign CLI11::CLI11 nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
target_compile_definitions(opsieve_cli PRIVATE OPSIEVE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(arguments.cpp config.cpp PROPERTIES COMPILE_OPTIONS -O0)  # a third of the compile time

add_library(opsieve_allocator OBJECT allocator.cpp)
target_link_libraries(opsieve_allocator PUBLIC mimalloc)
add_executable(opsieve main.cpp)
target_link_libraries(opsieve PRIVATE opsieve_allocator opsieve_cli opsieve_campaign)

# The same for a program that adds operators. Its declarations may call on any of the bounds.
add_library(opsieve_library SHARED)
target_link_libraries(opsieve_library PRIVATE opsieve_cli opsieve_campaign)
foreach(part tensor solve bounds ops)
  target_sources(opsieve_library PRIVATE $<TARGET_OBJECTS:opsieve_${part}>)
endforeach()
target_link_options(opsieve_library PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(opsieve_library PROPERTIES OUTPUT_NAME opsieve LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                                                 INSTALL_RPATH "$ORIGIN/opsieve/env/lib")
