find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(event REQUIRED IMPORTED_TARGET libevent_core)
pkg_check_modules(openssl REQUIRED IMPORTED_TARGET openssl>=3)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_search_module(lua REQUIRED IMPORTED_TARGET lua5.4 lua-5.4 lua>=5.4)
# Its pkg-config file would also bring in libevent's HTTP and DNS code, which berth does not use.
find_library(EVENT_OPENSSL event_openssl REQUIRED)
find_path(UTHASH_INCLUDE uthash.h REQUIRED)

pkg_check_modules(system_llhttp QUIET IMPORTED_TARGET libllhttp)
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
