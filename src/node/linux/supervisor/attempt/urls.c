#include "node/linux/supervisor/attempt/urls.h"

#include <strings.h>
#include <sys/stat.h>

#include "base/encoding.h"
#include "base/file.h"
#include "model/transfer/names.h"
#include "model/transfer/urls.h"
#include "node/linux/supervisor/container/runtime.h"

enum direction { DOWNLOAD, UPLOAD };

static void add_curl_words(struct strv *command, enum direction direction, const char *url,
                           const char *path)
{
    /* WebDAV is HTTP, for single files. */
    bool is_dav = strncasecmp(url, "dav", strlen("dav")) == 0;
    AUTO(free) char *address = is_dav ? xasprintf("http%s", url + strlen("dav")) : xstrdup(url);
    ADD_WORDS(command, "--disable", "--fail", "--silent", "--show-error", "--globoff",
              "--netrc-optional", "--location", "--proto-redir", "=http,https", "--retry", "3",
              "--connect-timeout", "60", "--speed-limit", "1", "--speed-time", "300");
    if (direction == UPLOAD)
        ADD_WORDS(command, "--ftp-create-dirs", "--output", "/dev/null", "--upload-file", path);
    else
        ADD_WORDS(command, "--output", path);
    ADD_WORDS(command, "--url", address);
}

static void describe_command(struct strv *command, enum direction direction, const char *url,
                             const char *path)
{
    const char *program = url_program(url);
    strv_add(command, program);
    if (str_equal(program, "curl"))
        return add_curl_words(command, direction, url, path);
    if (str_equal(program, "pelican"))
        ADD_WORDS(command, "object", direction == UPLOAD ? "put" : "get");
    else
        ADD_WORDS(command, "--nopbar", "--force", "--path");
    ADD_WORDS(command, direction == UPLOAD ? path : url, direction == UPLOAD ? url : path);
}

/* Of the job's own variables, only those that name its proxies, credentials and authorities. */
static void describe_environment(struct strv *env, const struct supervisor *self)
{
    static const char *const prefixes[] = { "X509_",     "BEARER_TOKEN", "CURL_CA_BUNDLE",
                                            "SSL_CERT_", "PELICAN_",     "XRD_",
                                            NULL };
    rootless_environment(env, self, prefixes);
    rootless_copy_variables(env, self->launch.program.variables.items, prefixes);
}

/* Its query and its password are left out, since either may be a secret. */
static char *url_for_messages(const char *url)
{
    const char *host = strstr(url, "://") + strlen("://");
    const char *at = memrchr(host, '@', strcspn(host, "/?")), *rest = at ? at + 1 : host;
    return xasprintf("%.*s%.*s", (int)(host - url), url, (int)MIN(strcspn(rest, "?"), 200), rest);
}

static int move(struct supervisor *self, enum direction direction, const char *url,
                const char *path, struct error *err)
{
    AUTO(free) char *shown = url_for_messages(url);
    AUTO(free) char *what =
        xasprintf("%s %s", direction == UPLOAD ? "uploading to" : "fetching", shown);
    /* A dialect may have filled the scheme in only on this node. */
    if (!url_program(url))
        return fail(err, -EPROTONOSUPPORT, "%s: berth has no program for it", what);
    AUTO(strv) struct strv command = { 0 }, env = { 0 };
    describe_command(&command, direction, url, path);
    describe_environment(&env, self);
    struct process_plan plan = rootless_plan(self, &command, &env);
    plan.folder = self->launch.transfers ? self->folder : self->scratch;
    plan.tool_limit = TOOL_UNLIMITED;
    /* After the job, its cgroup may have no memory to spare. */
    if (direction == UPLOAD)
        plan.cgroup = NULL;
    int rc = watch_run_tool(self, &plan, what, NULL, err);
    if (rc < 0 && !self->result.fault) {
        self->result.fault = xstrdup(direction == UPLOAD ? FAULT_OUTPUTS : FAULT_INPUTS);
        self->result.fault_errno = EIO;
    }
    return rc;
}

int urls_fetch_image(struct supervisor *self, struct error *err)
{
    const struct program *program = &self->launch.program;
    if (program->image_file || !image_url_is_fetched(program->image))
        return 0;
    self->image_path = path_join(self->scratch, ".berth-image");
    return move(self, DOWNLOAD, program->image, self->image_path, err);
}

int urls_fetch_inputs(struct supervisor *self, struct error *err)
{
    AUTO(strv) struct strv fetched = { 0 };
    VEC_EACH(url, &self->launch.program.transfer.inputs) {
        if (!is_url(*url) || strv_contains(&fetched, *url))
            continue;
        AUTO(free) char *name = url_file_name(*url);
        AUTO(free) char *path = xasprintf("%s/%s", self->folder, name);
        if (file_exists(path)) {
            self->result.fault = xstrdup(FAULT_INPUTS);
            self->result.fault_errno = EEXIST;
            return fail(err, -EEXIST, "two of its inputs would land as %.200s", name);
        }
        TRY(move(self, DOWNLOAD, *url, path, err));
        strv_add(&fetched, *url);
    }
    return 0;
}

/* NULL unless the file that lands under that name goes to a URL. */
static char *url_of_output(const struct transfer *transfer, const char *name)
{
    const char *rest, *target = transfer_find_rename(&transfer->renames, name, &rest);
    if (!is_url(target))
        return NULL;
    AUTO(strv) struct strv parts = { 0 };
    struct buf url = { 0 };
    size_t length = strcspn(target, "?");
    strv_split(&parts, *rest || target[length - 1] != '/' ? rest : path_name(name), "/");
    buf_put(&url, target, length - (target[length - 1] == '/'));
    VEC_EACH(part, &parts) {
        buf_putc(&url, '/');
        url_encode(&url, *part);
    }
    buf_puts(&url, target + length);
    return buf_take(&url);
}

struct upload {
    struct supervisor *self;
    int rc; /* the first failure */
    struct error *err;
};

static void upload_file(struct upload *upload, const char *path, const char *name)
{
    AUTO(free) char *url = url_of_output(&upload->self->launch.program.transfer, name);
    /* A server that is out of reach would otherwise be waited for once for each file. */
    if (url && upload->rc == 0)
        upload->rc = move(upload->self, UPLOAD, url, path, upload->err);
}

static void upload_folder(struct upload *upload, const char *path, const char *name)
{
    AUTO(strv) struct strv files = { 0 };
    transfer_list_files(path, &files);
    VEC_EACH(file, &files) {
        AUTO(free) char *inner = path_join(path, *file);
        AUTO(free) char *called = xasprintf("%s%s%s", name, *name ? "/" : "", *file);
        upload_file(upload, inner, called);
    }
}

int urls_send_outputs(struct supervisor *self, struct output_batch *batch, struct error *err)
{
    const struct transfer *transfer = &self->launch.program.transfer;
    if (!transfer_has_urls(transfer))
        return 0;
    struct upload upload = { self, 0, err };
    AUTO(strv) struct strv all = batch->paths;
    batch->paths = (struct strv){ 0 };
    VEC_EACH(output, &all) {
        const char *name = transfer_output_name(batch, *output), *rest;
        AUTO(free) char *path = path_join(self->folder, *output);
        struct stat info;
        if (!is_url(transfer_find_rename(&transfer->renames, name, &rest)))
            strv_add(&batch->paths, *output);
        else if (transfer_passes_over(batch, path))
            continue;
        else if (stat(path, &info) == 0 && S_ISDIR(info.st_mode))
            upload_folder(&upload, path, name);
        else
            upload_file(&upload, path, name);
    }
    return upload.rc;
}
