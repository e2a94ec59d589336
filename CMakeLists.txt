cmake_minimum_required(VERSION 3.20)
project(berth VERSION 0.1.0 LANGUAGES C)

option(BERTH_TESTS "Build the unit tests and the stand-ins that tests use" OFF)
option(BERTH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(BERTH_WERROR "Treat warnings as errors" OFF)
option(BERTH_QUICK_START
       "Link berth at a fixed address, and Jansson and PCRE2 into it and the supervisor" ON)
option(BERTH_PACKAGES "Install the services and PAM files too, for CPack" OFF)
option(BERTH_TARBALL "Build for old systems, as scripts/tarball does" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)

# There are no build types: assertions stay on in every build.
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 BERTH_VERSION="${PROJECT_VERSION}")
add_compile_options(-g -ffunction-sections -fdata-sections)
if(BERTH_SANITIZE)
    add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
else()
    add_compile_options(-O2 -fstack-protector-strong -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()

if(NOT WIN32)
    add_link_options(LINKER:--as-needed,--gc-sections,-z,relro,-z,now)
    if(BERTH_TARBALL)
        include(cmake/tarball.cmake)
    endif()
    include(cmake/dependencies.cmake)
endif()
include(cmake/layers.cmake)

# Table rows leave their last columns out, and callbacks ignore some of what they are given.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wformat-security -Wno-missing-field-initializers -Wno-unused-parameter
                    $<$<BOOL:${BERTH_WERROR}>:-Werror>)

if(WIN32)
    include(cmake/windows.cmake)
    return()
endif()
add_subdirectory(src)
if(NOT CMAKE_CROSSCOMPILING)
    include(cmake/share.cmake)
    include(cmake/install.cmake)
endif()
if(BERTH_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(bench)
endif()
