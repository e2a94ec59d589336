unit_test(cage berth_node)
target_sources(test_cage PRIVATE ${PROJECT_SOURCE_DIR}/src/node/linux/pam/running.c)
