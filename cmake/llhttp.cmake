if(NOT WIN32)
    pkg_check_modules(system_llhttp QUIET IMPORTED_TARGET libllhttp)
endif()
if(system_llhttp_FOUND)
    add_library(llhttp ALIAS PkgConfig::system_llhttp)
else()
    # Debian 12 ships llhttp only as C source. Strict mode is what refuses malformed requests.
    find_path(LLHTTP_SOURCE llhttp.c PATHS /usr/share/llhttp REQUIRED)
    find_path(LLHTTP_INCLUDE llhttp.h PATHS /usr/share/include/llhttp REQUIRED)
    add_library(llhttp STATIC
                ${LLHTTP_SOURCE}/llhttp.c ${LLHTTP_SOURCE}/api.c ${LLHTTP_SOURCE}/http.c)
    target_include_directories(llhttp SYSTEM PUBLIC ${LLHTTP_INCLUDE})
    target_compile_definitions(llhttp PUBLIC LLHTTP_STRICT_MODE=1)
endif()
