# Without sanitizers, so that the release build can load it too.
add_library(nvidia-ml SHARED stand-ins/nvml.c)
target_compile_options(nvidia-ml PRIVATE -fno-sanitize=all)
target_link_options(nvidia-ml PRIVATE -fno-sanitize=all)
set_target_properties(nvidia-ml PROPERTIES
    SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/stand-ins)
