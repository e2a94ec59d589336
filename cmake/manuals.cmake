# A script, run in the build folder: each program writes its own manual page.
file(REMOVE_RECURSE man)
file(GLOB programs RELATIVE ${CMAKE_CURRENT_BINARY_DIR} bin/* compat/*)
file(MAKE_DIRECTORY man/bin man/compat)
foreach(program IN LISTS programs)
    execute_process(COMMAND ${program} --manual-page OUTPUT_FILE man/${program}.1
                    COMMAND_ERROR_IS_FATAL ANY)
endforeach()
