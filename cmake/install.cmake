# `cmake --install`, in the four components that are also the Debian packages. The build folder's
# layout is kept in lib/berth, and every link to it is relative, so the whole can be moved.
set(home lib/berth)
set(packaging ${PROJECT_SOURCE_DIR}/packaging)

add_custom_command(
    OUTPUT man/bin/berth.1
    COMMAND ${CMAKE_COMMAND} -P ${PROJECT_SOURCE_DIR}/cmake/manuals.cmake
    DEPENDS berth berthd berth-node)
add_custom_target(manuals ALL DEPENDS man/bin/berth.1)

# install_command(NAME FOLDER PROGRAM OPTION...): a link in bin/, and the page from man/FOLDER.
function(install_command name folder program)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
    file(CREATE_LINK ../${home}/bin/${program} ${PROJECT_BINARY_DIR}/links/${name} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/links/${name} DESTINATION bin ${ARGN})
    install(FILES ${PROJECT_BINARY_DIR}/man/${folder}/${name}.1 DESTINATION share/man/man1 ${ARGN})
endfunction()

install(TARGETS berth DESTINATION ${home}/bin COMPONENT client)
install(TARGETS berth-archive berth-tls berth-simulate drmaa DESTINATION ${home}/lib
        COMPONENT client)
install(DIRECTORY ${PROJECT_BINARY_DIR}/compat DESTINATION ${home} COMPONENT client)
install(DIRECTORY docs/ DESTINATION share/doc/berth COMPONENT client)
install(FILES LICENSE DESTINATION share/doc/berth RENAME copyright COMPONENT client)
install(FILES ${packaging}/completion/bash DESTINATION share/bash-completion/completions
        RENAME berth COMPONENT client)
install(FILES ${packaging}/completion/zsh DESTINATION share/zsh/vendor-completions
        RENAME _berth COMPONENT client)
install_command(berth bin berth COMPONENT client)

install(TARGETS berthd DESTINATION ${home}/bin COMPONENT controller)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share DESTINATION ${home} COMPONENT controller)
install_command(berthd bin berthd COMPONENT controller)

install(TARGETS berth-node DESTINATION ${home}/bin COMPONENT node)
install(TARGETS berth-supervisor berth-init berth-parallel pam_berth DESTINATION ${home}/lib
        COMPONENT node)
install(FILES ${packaging}/completion/bash DESTINATION share/bash-completion/completions
        RENAME berth-node COMPONENT node)
install_command(berth-node bin berth-node COMPONENT node)

# These would hide another scheduler's commands, so they go into bin/ only when asked for.
file(GLOB disguises RELATIVE ${PROJECT_BINARY_DIR}/compat ${PROJECT_BINARY_DIR}/compat/*)
foreach(name IN LISTS disguises)
    install_command(${name} compat berth COMPONENT compat EXCLUDE_FROM_ALL)
endforeach()

if(BERTH_PACKAGES)
    include(cmake/debian.cmake)
endif()
