#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "pmix/server.h"

static int check(pmix_status_t status, const char *what, struct error *err)
{
    if (status == PMIX_SUCCESS)
        return 0;
    return fail(err, -EIO, "cannot %s: %s", what, PMIx_Error_string(status));
}

static int read_orders(struct server *server, char **words, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    AUTO(json) json_t *orders = NULL;
    int64_t line, position;
    TRY(fd_read_all(STDIN_FILENO, 64 * MIB, &text, err));
    TRY(json_parse_object(buf_text(&text), text.length, &orders, err));
    step_cleanup(&server->step);
    TRY(record_read(&step_type, &server->step, json_object_get(orders, "step"), err));
    TRY(parse_int(words[0], 0, INT32_MAX, &line, err));
    TRY(parse_int(words[1], 0, (int64_t)server->step.shares.count - 1, &position, err));
    server->line = (int)line;
    server->position = position;
    snprintf(server->namespace, sizeof server->namespace, "%s",
             json_get_string(orders, "namespace") ?: "");
    return 0;
}

static int start_library(struct server *server, struct error *err)
{
    /* These two work with a client of any version, such as one in a container, and need no daemon
     * of their own. */
    setenv("PMIX_MCA_gds", "hash", true);
    setenv("PMIX_MCA_psec", "native", true);
    /* The tarball has no plugin for compression, and libpmix 6.1 crashes as it warns of that. */
    setenv("PMIX_MCA_pcompress_base_silence_warning", "1", true);
    /* hwloc's plugins would open the GPUs' drivers. */
    setenv("HWLOC_PLUGINS_PATH", "", true);
    pmix_info_t info[3] = { 0 };
    PMIx_Info_load(&info[0], PMIX_SERVER_TMPDIR, server->folder, PMIX_STRING);
    PMIx_Info_load(&info[1], PMIX_SYSTEM_TMPDIR, server->folder, PMIX_STRING);
    PMIx_Info_load(&info[2], PMIX_HOSTNAME, server->step.shares.items[server->position].node,
                   PMIX_STRING);
    return check(PMIx_server_init(requests_begin(server), info, COUNT_OF(info)),
                 "start the library", err);
}

static int print_variables(const struct server *server, struct error *err)
{
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_open(&json, "variables", '[');
    for (int64_t local = 0; local < server->step.shares.items[server->position].processes;
         local++) {
        pmix_proc_t process;
        AUTO(strv) struct strv env = { 0 };
        PMIX_LOAD_PROCID(&process, server->namespace,
                         step_rank(&server->step, server->position, local));
        TRY(check(PMIx_server_setup_fork(&process, &env.items), "prepare a process", err));
        while (env.items && env.items[env.count])
            env.count++;
        json_put_list(&json, NULL, &env);
    }
    json_close(&json, ']');
    json_close(&json, '}');
    printf("\n%s", json.data);
    fflush(stdout);
    /* The watcher reads until both have closed. */
    AUTO(fd) int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    return 0;
}

static int serve(struct server *server, struct error *err)
{
    TRY(start_library(server, err));
    TRY(check(world_register(server), "describe the step", err));
    TRY(print_variables(server, err));
    requests_serve();
    /* This removes the shared memory that the processes have left. */
    PMIx_server_deregister_nspace(server->namespace, NULL, NULL);
    PMIx_server_finalize();
    return 0;
}

static int run(char **words, struct error *err)
{
    static struct server server;
    /* The signals that a step is sent are meant for its processes. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    TRY(read_orders(&server, words, err));
    server.folder = path_join(getenv("TMPDIR") ?: "/tmp", "pmix-XXXXXX");
    if (!mkdtemp(server.folder))
        return fail_errno(err, "cannot make the folder %s", server.folder);
    int rc = serve(&server, err);
    /* What is left goes with the job's scratch folder. */
    folder_remove(server.folder, &(struct error){ 0 });
    return rc;
}

int main(int argc, char **argv)
{
    struct error err;
    int rc = argc == 3 ? run(argv + 1, &err) : 0;
    if (rc < 0)
        error_print("berth-pmix", &err);
    /* The library's threads may still be running. */
    _exit(rc < 0);
}
