# Only cores_probe.c calls hwloc, and only berth-node calls that, so the supervisor does without.
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.1)
target_link_libraries(berth_node PRIVATE PkgConfig::hwloc)
