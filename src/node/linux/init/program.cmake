# berth-init runs in any image, so it is static. That rules out sanitizers, and so it has its own
# build of the little that it uses of the base layer.
file(GLOB init_sources CONFIGURE_DEPENDS node/linux/init/*.c)
add_executable(berth-init ${init_sources} node/linux/affinity.c node/linux/descendants.c
               node/linux/fd_message.c base/ranges.c
               base/buf.c base/encoding.c base/error.c base/file.c base/json.c base/mem.c
               base/script_check.c base/str.c base/text.c base/units.c base/wording.c
               base/wording_rows.c)
target_include_directories(berth-init PRIVATE $<TARGET_PROPERTY:berth_node,INCLUDE_DIRECTORIES>)
target_compile_options(berth-init PRIVATE -fno-sanitize=all)
target_link_options(berth-init PRIVATE -fno-sanitize=all -static)
set_target_properties(berth-init PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib
                      INSTALL_RPATH "")
