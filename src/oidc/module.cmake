# libcurl brings many libraries with it, so only a process that talks to a provider loads it.
pkg_check_modules(curl IMPORTED_TARGET GLOBAL libcurl)
pkg_check_modules(cjose IMPORTED_TARGET GLOBAL cjose)
if(NOT curl_FOUND OR NOT cjose_FOUND)
    message(WARNING "Without libcurl and libcjose, nobody can sign in with OpenID Connect")
    return()
endif()
add_library(berth-oidc MODULE oidc/module/fetch.c oidc/module/id_token.c oidc/module/provider.c)
target_link_libraries(berth-oidc PRIVATE berth_oidc PkgConfig::curl PkgConfig::cjose)
# The tarball has cjose as an archive, which fits in a shared object only if it is hidden there.
target_link_options(berth-oidc PRIVATE LINKER:--exclude-libs,libcjose.a)
set_target_properties(berth-oidc PROPERTIES PREFIX "")
add_dependencies(berthd berth-oidc)
install(TARGETS berth-oidc DESTINATION lib/berth/lib COMPONENT controller)
