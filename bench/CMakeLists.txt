add_library(opsieve_measures OBJECT bare.cpp generation.cpp main.cpp passing.cpp quality.cpp)
target_link_libraries(opsieve_measures PUBLIC opsieve_campaign nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

# Our own work is timed with our allocator, and a bare runtime with the one that it has in a worker.
add_executable(opsieve-bench)
target_link_libraries(opsieve-bench PRIVATE opsieve_measures opsieve_allocator)
add_executable(opsieve-bench-bare)
target_link_libraries(opsieve-bench-bare PRIVATE opsieve_measures)
add_dependencies(opsieve-bench opsieve-bench-bare)
