# For tests/e2e/nodes/test_windows.py. These are ordinary Windows programs, with nothing of berth's.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-ins)
add_executable(probe probe.c)
add_executable(docker docker.c)
add_library(nvml SHARED ../nvml.c no_cuda.c)
target_compile_definitions(nvml PRIVATE SIGKILL=SIGABRT pause=getpid)
set_target_properties(nvml PROPERTIES PREFIX "")
