# libpq brings many libraries with it, so only a controller that is given a URL loads it.
pkg_check_modules(pq REQUIRED IMPORTED_TARGET libpq>=14)
add_library(berth-postgres MODULE store/postgres/driver.c store/postgres/connect.c)
target_link_libraries(berth-postgres PRIVATE berth_store PkgConfig::pq)
set_target_properties(berth-postgres PROPERTIES PREFIX "")
add_dependencies(berthd berth-postgres)
install(TARGETS berth-postgres DESTINATION lib/berth/lib COMPONENT controller)
