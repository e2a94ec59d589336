#include "cli/configuration.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/command.h"
#include "cli/hook_files.h"
#include "model/request.h"

void config_file_cleanup(struct config_file *file)
{
    free(file->source);
    free(file->text);
    free(file->hook);
    free(file->hook_files);
    config_free(file->config);
}

int config_file_fetch(struct config_file *file, struct api *api, int64_t *revision,
                      struct error *err)
{
    AUTO(json) json_t *reply = NULL;
    TRY(api_get(api, "/config", &reply, err));
    file->source = xstrdup("the configuration");
    file->text = json_dup_text(reply, "text") ?: xstrdup("");
    file->hook = json_dup_text(reply, "hook");
    *revision = json_get_int(reply, "revision");
    return config_parse(file->text, file->source, &file->config, err);
}

int config_file_read_hook(struct config_file *file, const char *folder, struct error *err)
{
    const char *named = file->config->cluster.submit_hook;
    if (!named)
        return 0;
    AUTO(free) char *path = path_join(folder, named);
    AUTO(buf) struct buf text = { 0 };
    int rc = file_read_text(path, MAX_CONFIG_BYTES, &text, err);
    if (rc < 0)
        return fail_wrap(err, rc, "%s: submit_hook", file->source);
    str_set(&file->hook, buf_text(&text));
    free(TAKE(file->hook_files));
    rc = hook_files_gather(path, file->hook, &file->config->cluster.submit_hook_files,
                           &file->hook_files, err);
    return rc < 0 ? fail_wrap(err, rc, "%s: submit_hook", file->source) : 0;
}

bool config_names_same_hook(const struct config *a, const struct config *b)
{
    AUTO(buf) struct buf a_files = { 0 }, b_files = { 0 };
    strv_join(&a_files, &a->cluster.submit_hook_files, ",");
    strv_join(&b_files, &b->cluster.submit_hook_files, ",");
    return str_equal(a->cluster.submit_hook, b->cluster.submit_hook) &&
           str_equal(buf_text(&a_files), buf_text(&b_files));
}

int config_check_admin(struct api *api, struct error *err)
{
    AUTO(json) json_t *cluster = NULL;
    TRY(api_get(api, "/cluster", &cluster, err));
    return json_get_bool(cluster, "admin") ? 0 : fail(err, -EPERM, "only an admin may do this");
}

int config_fetch(struct api *api, struct config **ret, struct error *err)
{
    AUTO(config_file) struct config_file file = { 0 };
    TRY(config_file_fetch(&file, api, &(int64_t){ 0 }, err));
    *ret = TAKE(file.config);
    return 0;
}

int config_file_send(const struct config_file *file, struct api *api, int64_t base,
                     enum config_intent intent, json_t **reply, struct error *err)
{
    AUTO(buf) struct buf body = { 0 };
    json_open(&body, NULL, '{');
    json_put_text(&body, "text", file->text);
    json_put_text(&body, "source", file->source);
    json_put_text(&body, "hook", file->hook);
    if (file->hook_files)
        json_put_raw(&body, "hook_files", file->hook_files);
    json_put_bool(&body, "check_only", intent == CONFIG_CHECK);
    if (intent == CONFIG_FORCE)
        json_put_bool(&body, "force", true);
    if (base != NONE)
        json_put_int(&body, "base_revision", base);
    json_close(&body, '}');
    return api_call(api, &(struct api_call){ "PUT", "/config", body.data }, reply, err);
}

static int run_editor(char *path, struct error *err)
{
    char *argv[] = { "sh", "-c", "${VISUAL:-${EDITOR:-vi}} \"$1\"", "sh", path, NULL };
    pid_t pid;
    int status;
    if (posix_spawn(&pid, "/bin/sh", NULL, NULL, argv, environ) != 0 ||
        waitpid(pid, &status, 0) < 0 || status != 0)
        return fail(err, -ECANCELED, "the editor failed, so nothing is changed");
    return 0;
}

int editor_run(const char *text, int (*use)(void *context, const char *path, struct error *err),
               void *context, struct error *err)
{
    AUTO(free) char *path = xasprintf("%s/berth-XXXXXX.conf", getenv("TMPDIR") ?: "/tmp");
    AUTO(fd) int fd = mkstemps(path, strlen(".conf"));
    if (fd < 0 || fd_write_all(fd, text, strlen(text)) < 0)
        return fail_errno(err, "cannot write %s", path);
    int rc = run_editor(path, err);
    if (rc == 0)
        rc = use(context, path, err);
    if (rc < 0)
        cli_note("your text is kept in %s", path);
    else
        unlink(path);
    return rc;
}

bool config_offers_consumable(const struct config *config, const char *name)
{
    HASH_EACH(section, config->sections[SECTION_NODE])
        if (amount_of(&((struct node_config *)section)->consumables, name) != NONE)
            return true;
    return amount_of(&config->cluster.consumables, name) != NONE;
}
