# The layers, from the bottom up. docs/internals/architecture.md says what each is for.
layer(base USES PkgConfig::jansson)
layer(expr USES berth_base PkgConfig::pcre2 m)
layer(model USES berth_expr WITH config hook recurring sleep transfer)
layer(sched USES berth_model)
layer(store USES berth_model PkgConfig::sqlite Threads::Threads ${CMAKE_DL_LIBS})
layer(backup USES berth_store PkgConfig::openssl)
layer(hook USES berth_model PkgConfig::lua m HIDES berth_dialect_slurm)
layer(http USES berth_base)
layer(net USES berth_model berth_http ${EVENT_OPENSSL} PkgConfig::event PkgConfig::openssl)
layer(api USES berth_model berth_http ${CMAKE_DL_LIBS} EXCEPT tls_module.c)
layer(cli USES berth_api)
layer(dialect/slurm USES berth_cli)
file(GLOB slurm_parts CONFIGURE_DEPENDS dialect/slurm/*/*.c)
target_sources(berth_dialect_slurm PRIVATE ${slurm_parts})
layer(dialect/gridengine USES berth_cli)
layer(dialect/htcondor USES berth_cli WITH parallel)
set(dialects berth_dialect_slurm berth_dialect_gridengine berth_dialect_htcondor)
layer(dialect/table USES berth_model HIDES ${dialects})
layer(archive USES berth_base PkgConfig::archive PkgConfig::openssl z EXCEPT main.c)
layer(client USES ${dialects} EXCEPT main.c simulate_module.c)
file(GLOB client_parts CONFIGURE_DEPENDS client/*/*.c)
target_sources(berth_client PRIVATE ${client_parts})
layer(controller/core USES berth_net berth_store berth_sched)
layer(controller/nodes USES berth_controller_core)
layer(controller/jobs USES berth_controller_nodes berth_backup berth_dialect_table)
layer(controller/auth USES berth_controller_jobs)
layer(controller/http USES berth_controller_auth)
layer(controller/admission USES berth_controller_http berth_hook)
layer(controller/features USES berth_controller_admission)
layer(controller/job_api USES berth_controller_features)
layer(controller/api USES berth_controller_job_api)
layer(controller USES berth_controller_api EXCEPT main.c offline.c)
layer(node USES berth_dialect_table berth_api berth_net EXCEPT main.c)
layer(parallel USES berth_node berth_dialect_htcondor EXCEPT main.c)

file(GLOB linux CONFIGURE_DEPENDS node/gpu/*.c node/linux/*.c node/linux/cgroup/*.c
     node/linux/gpu/*.c node/linux/scratch/*.c)
file(GLOB_RECURSE supervisor CONFIGURE_DEPENDS node/linux/supervisor/*.c)
list(FILTER linux EXCLUDE REGEX "/pilot_command\\.c$")
target_sources(berth_node PRIVATE ${linux})

# Each links only the libraries that it calls, so `berth` and the supervisor stay quick to start.
# Of the daemons, only the files that read a command line are built on `cli`.
add_executable(berth client/main.c)
add_executable(berthd controller/main.c controller/offline.c)
add_executable(berth-node node/main.c node/linux/pilot_command.c)
add_executable(berth-supervisor ${supervisor})
add_executable(berth-archive archive/main.c)
add_executable(berth-parallel parallel/main.c)
add_library(berth-tls MODULE api/tls_module.c)
add_library(berth-simulate MODULE client/simulate_module.c)
target_link_libraries(berth PRIVATE berth_client)
target_link_libraries(berthd PRIVATE berth_controller berth_cli)
target_link_libraries(berth-node PRIVATE berth_node berth_cli)
target_link_libraries(berth-supervisor PRIVATE berth_node)
target_link_libraries(berth-archive PRIVATE berth_archive)
target_link_libraries(berth-parallel PRIVATE berth_parallel)
target_link_libraries(berth-tls PRIVATE berth_api berth_net)
target_link_libraries(berth-simulate PRIVATE berth_cli berth_sched)
set_target_properties(berth-tls berth-simulate PROPERTIES PREFIX "")
set_target_properties(berth-supervisor berth-archive berth-parallel
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)

# Loading these two is a fifth of what one `sbatch` costs, and each mapping slows every fork.
find_library(JANSSON_ARCHIVE libjansson.a HINTS ${jansson_LIBRARY_DIRS})
find_library(PCRE2_ARCHIVE libpcre2-8.a HINTS ${pcre2_LIBRARY_DIRS})
foreach(archive IN ITEMS ${JANSSON_ARCHIVE} ${PCRE2_ARCHIVE})
    if(BERTH_QUICK_START AND archive AND NOT CMAKE_CROSSCOMPILING)
        foreach(program IN ITEMS berth berth-supervisor)
            target_link_options(${program} PRIVATE
                                LINKER:--whole-archive,${archive},--no-whole-archive
                                LINKER:--exclude-libs,ALL)
        endforeach()
    endif()
endforeach()
# Relocating the client's tables writes to half of all the pages that one `sbatch` touches.
if(BERTH_QUICK_START AND NOT BERTH_SANITIZE)
    target_link_options(berth PRIVATE -no-pie)
endif()

# Another processor gets only a node and the client.
if(CMAKE_CROSSCOMPILING)
    get_directory_property(controller BUILDSYSTEM_TARGETS)
    list(FILTER controller INCLUDE REGEX "^berth_controller")
    set_target_properties(berthd ${controller} berth_backup berth_store berth_hook
                          PROPERTIES EXCLUDE_FROM_ALL ON)
else()
    include(store/postgres/module.cmake)
    include(pmix/program.cmake)
endif()

# ASan stands in for crypt_r(), and cannot find the real one if only a PAM module has loaded it.
if(BERTH_SANITIZE)
    target_link_libraries(berth-supervisor
                          PRIVATE -Wl,--push-state,--no-as-needed,-lcrypt,--pop-state)
endif()

include(node/linux/cgroup/build.cmake)
include(doctor/programs.cmake)
include(drmaa/library.cmake)
include(node/linux/init/program.cmake)

file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/compat)
foreach(command IN ITEMS sacct sacctmgr salloc sbatch sbcast scancel scontrol sinfo sprio squeue
                         scrontab sdiag seff sreport srun sshare sstat)
    file(CREATE_LINK ../bin/berth ${CMAKE_BINARY_DIR}/compat/${command} SYMBOLIC)
endforeach()
include(dialect/gridengine/install.cmake)
foreach(command IN ITEMS continue history hold q qedit release rm status submit submit_dag suspend
                         wait)
    file(CREATE_LINK ../bin/berth ${CMAKE_BINARY_DIR}/compat/condor_${command} SYMBOLIC)
endforeach()
