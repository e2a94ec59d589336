set(stand_ins ${CMAKE_BINARY_DIR}/tests/stand-ins)

# Without sanitizers, so that the release build can load it too.
function(stand_in_library name source folder)
    add_library(${name} SHARED stand-ins/${source})
    target_compile_options(${name} PRIVATE -fno-sanitize=all)
    target_link_options(${name} PRIVATE -fno-sanitize=all)
    set_target_properties(${name} PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

stand_in_library(nvidia-ml nvml.c ${stand_ins})
stand_in_library(cuda cuda.c ${stand_ins})
target_sources(nvidia-ml PRIVATE stand-ins/cuda_process.c)
target_sources(cuda PRIVATE stand-ins/ptx.c stand-ins/cuda_process.c)
# In a folder of its own, so that a test can have the real loader beside the other stand-in.
stand_in_library(OpenCL opencl.c ${stand_ins}/opencl)

add_executable(job-gpus stand-ins/job_gpus.c)
target_link_libraries(job-gpus PRIVATE berth_node)
set_target_properties(job-gpus PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${stand_ins})
