# opsieve::plugin. Another project may add this folder alone: it then needs no dependency and compiles nothing.
add_library(opsieve_headers INTERFACE)
add_library(opsieve::plugin ALIAS opsieve_headers)
set_target_properties(opsieve_headers PROPERTIES EXPORT_NAME plugin)
target_include_directories(opsieve_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                                                     $<INSTALL_INTERFACE:include>)
