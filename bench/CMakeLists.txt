# Benchmarks that need compiling. The top of each file says how to run it.
add_executable(bench_packing packing.c)
target_link_libraries(bench_packing PRIVATE berth_sched)
set_target_properties(bench_packing PROPERTIES
    OUTPUT_NAME packing RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)
