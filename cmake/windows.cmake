# berth-node.exe, the one program that is built for Windows. It is the portable files of the layers
# that a node uses, and what those layers have in their windows/ folders.
enable_language(RC)
add_link_options(-static -s -fstack-protector-strong)
if(BERTH_TESTS)
    add_subdirectory(tests/stand-ins/windows)
endif()

set(root ${PROJECT_BINARY_DIR}/root)
set(shims ${PROJECT_BINARY_DIR}/shims)
set(own ${PROJECT_SOURCE_DIR}/src/base/windows)

foreach(header IN ITEMS arpa/inet.h netdb.h netinet/in.h netinet/tcp.h poll.h sys/socket.h)
    file(CONFIGURE OUTPUT ${shims}/${header} CONTENT "#include \"${own}/sockets.h\"\n")
endforeach()
file(CONFIGURE OUTPUT ${shims}/dirent.h CONTENT "#include \"${own}/dirent.h\"\n")
file(CONFIGURE OUTPUT ${shims}/sys/resource.h CONTENT "#include \"${own}/resource.h\"\n")
# These are the same for every system, so the build machine's own serve.
foreach(header IN ITEMS uthash.h utlist.h)
    file(CREATE_LINK /usr/include/${header} ${shims}/${header} SYMBOLIC)
endforeach()

include_directories(SYSTEM ${shims} ${root}/include)
link_directories(${root}/lib)
add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN _POSIX_THREAD_SAFE_FUNCTIONS
                        __USE_MINGW_ANSI_STDIO LIBARCHIVE_STATIC PCRE2_STATIC)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:SHELL:-include ${own}/posix.h>")

layer(base USES jansson event_core
      EXCEPT clock.c folder_remove.c local_disk.c parse_time.c service.c state.c system.c)
layer(expr USES berth_base pcre2-8)
layer(model USES berth_expr WITH config hardware sleep transfer)
layer(http USES berth_base)
layer(net USES berth_model berth_http event_openssl event_core ssl crypto
      ONLY dial.c link.c loop.c stream.c stream_reply.c tcp.c tls.c)
layer(api USES berth_model berth_http berth_net EXCEPT tls_load.c)
layer(cli USES berth_api ONLY command.c complete.c help.c man_page.c options.c sorter.c
                            table.c)
layer(dialect/htcondor USES berth_cli
      ONLY ad.c dag_report.c launch.c log.c macro_functions.c macros.c parallel/plan.c values.c)
layer(dialect/table USES berth_model HIDES berth_dialect_htcondor)
layer(archive USES berth_base archive z crypto EXCEPT main.c)
layer(node USES berth_dialect_table berth_api berth_archive berth_net EXCEPT main.c windows/main.c)
file(GLOB gpu CONFIGURE_DEPENDS src/node/gpu/*.c)
target_sources(berth_node PRIVATE ${gpu})

add_executable(berth-node src/node/main.c src/node/windows/main.c src/node/windows/berth-node.rc)
target_link_libraries(berth-node PRIVATE berth_node berth_cli)
string(APPEND CMAKE_C_STANDARD_LIBRARIES
       " -lws2_32 -liphlpapi -lcrypt32 -lbcrypt -lnetapi32 -luserenv -lwtsapi32 -lntdll")
target_link_options(berth-node PRIVATE -municode
                    LINKER:--gc-sections,--stack,8388608,--no-insert-timestamp)
