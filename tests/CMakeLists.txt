pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# unit_test(NAME library...) builds unit/NAME.c into build/tests/unit/NAME.
function(unit_test name)
    add_executable(test_${name} unit/${name}.c unit/main.c)
    target_link_libraries(test_${name} PRIVATE PkgConfig::cmocka ${ARGN})
    set_target_properties(test_${name} PROPERTIES
        OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/unit)
    add_test(NAME ${name} COMMAND test_${name})
endfunction()

unit_test(base berth_base)
unit_test(expr berth_expr)
unit_test(hook berth_hook)
include(unit/sched.cmake)
unit_test(model berth_model)
unit_test(store berth_store)

# Without sanitizers, so that the release build can load it too.
add_library(nvidia-ml SHARED stand-ins/nvml.c)
target_compile_options(nvidia-ml PRIVATE -fno-sanitize=all)
target_link_options(nvidia-ml PRIVATE -fno-sanitize=all)
set_target_properties(nvidia-ml PROPERTIES
    SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/stand-ins)
