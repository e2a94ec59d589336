#include "node/transfer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "model/transfer/names.h"
#include "node/supervision.h"

/* What lies deeper is listed as an empty folder, whose transfer then fails and says so. */
static const int most_depth = 64;
/* Where a dialect leaves folders behind, jobs unpack whole environments there. Keeping those would
 * slow each job and fill its owner's quota, so only this much is kept of a job that succeeds. */
static const int64_t most_kept_bytes = 256 * MIB;

bool transfer_is_file(const char *stream)
{
    return stream && !str_equal(stream, "/dev/null");
}

int transfer_connect(struct file_stream *files, const char *name, const char *kind,
                     const struct launch *launch, struct error *err)
{
    struct api api = API_CLOSED;
    struct label path = format_label("/attempts/%s/%s", name, kind);
    spool_point_api(&api);
    int rc = api_call(&api, &(struct api_call){ "GET", path.text, .upgrade = true }, NULL, err);
    TRY(rc == -EAGAIN || rc == -EUSERS ? -ECONNRESET : rc);
    fcntl(api.wire.fd, F_SETFL, 0);
    *files = (struct file_stream){ api.wire.fd, api.input, launch->max_unpacked_bytes };
    return 0;
}

void transfer_use_copies(struct launch *launch)
{
    bool merged = str_equal(launch->output, launch->error);
    if (transfer_is_file(launch->input))
        launch->input = xstrdup(path_name(launch->input));
    if (transfer_is_file(launch->output))
        str_set(&launch->output, OUTPUT_NAME);
    if (transfer_is_file(launch->error))
        str_set(&launch->error, merged ? OUTPUT_NAME : ERROR_NAME);
    char **words = launch->program.command.items;
    if (launch->program.transfer.program)
        words[0] = xasprintf("./%s", path_name(words[0]));
}

/* Adds "INODE SIZE TIME/PATH". A chmod changes none of these, so an input that has only had one
 * does not come back over a newer copy. A link has the inode "link", and a folder is listed only if
 * it is empty. */
static void list_folder(const char *top, const char *inner, int depth, struct strv *versions)
{
    AUTO(free) char *folder = xasprintf("%s/%s", top, inner);
    AUTO(strv) struct strv names = { 0 };
    /* A folder that cannot be read is listed as empty, like one that is too deep. */
    if (depth <= most_depth)
        folder_read_all(folder, &names, &(struct error){ 0 });
    if (depth && !names.count)
        strv_adopt(versions, xasprintf("0 0 0/%s", inner));
    VEC_EACH(name, &names) {
        AUTO(free) char *path = path_join(folder, *name),
                        *relative = xasprintf("%s%s", inner, *name);
        struct stat info;
        if ((!depth && str_after(*name, ".berth-")) || lstat(path, &info) < 0)
            continue;
        AUTO(free) char *below = xasprintf("%s/", relative);
        struct label inode = format_label("%llu", (unsigned long long)info.st_ino);
        if (S_ISDIR(info.st_mode))
            list_folder(top, below, depth + 1, versions);
        else if (S_ISREG(info.st_mode) || S_ISLNK(info.st_mode))
            strv_adopt(versions,
                       xasprintf("%s %lld %lld.%ld/%s", S_ISLNK(info.st_mode) ? "link" : inode.text,
                                 (long long)info.st_size, (long long)info.st_mtime,
                                 info.st_mtim.tv_nsec, relative));
    }
}

static int compare_versions(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void transfer_list_versions(const char *folder, struct strv *versions)
{
    list_folder(folder, "", 0, versions);
    VEC_SORT(versions, compare_versions);
}

int transfer_save_versions(const char *folder, const char *path, struct error *err)
{
    AUTO(strv) struct strv versions = { 0 };
    AUTO(buf) struct buf text = { 0 };
    transfer_list_versions(folder, &versions);
    VEC_EACH(version, &versions)
        buf_put(&text, *version, strlen(*version) + 1);
    AUTO(fd) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || fd_write_all(fd, text.data, text.length) < 0)
        return fail_errno(err, "cannot write %s", path);
    return 0;
}

int transfer_load_versions(const char *path, struct strv *versions, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    TRY(file_read(path, UNLIMITED, &text, err));
    for (size_t at = 0; at < text.length; at += strlen(text.data + at) + 1)
        strv_add(versions, text.data + at);
    return 0;
}

static const char *version_path(const char *version)
{
    return strchr(version, '/') + 1;
}

void transfer_list_files(const char *folder, struct strv *paths)
{
    AUTO(strv) struct strv versions = { 0 };
    list_folder(folder, "", 0, &versions);
    VEC_EACH(version, &versions)
        if (*path_name(version_path(*version)))
            strv_add(paths, version_path(*version));
}

static int64_t version_bytes(const char *version)
{
    return strtoll(strchr(version, ' '), NULL, 10);
}

static void list_changes(const char *folder, const struct strv *inputs, struct strv *changes)
{
    AUTO(strv) struct strv versions = { 0 };
    list_folder(folder, "", 0, &versions);
    VEC_EACH(version, &versions)
        if (!inputs->count ||
            !bsearch(version, inputs->items, inputs->count, sizeof *version, compare_versions))
            strv_add(changes, *version);
}

static bool is_named(const struct strv *outputs, const char *path)
{
    VEC_EACH(output, outputs) {
        const char *name = str_after(*output, "./") ?: *output, *rest = str_after(path, name);
        if (rest && (!*rest || *rest == '/' || !*name || rest[-1] == '/'))
            return true;
    }
    return false;
}

void transfer_list_outputs(const struct transfer *transfer, const char *folder,
                           const struct strv *inputs, struct strv *paths)
{
    AUTO(strv) struct strv changes = { 0 };
    list_changes(folder, inputs, &changes);
    VEC_EACH(version, &changes) {
        const char *path = version_path(*version);
        bool is_wanted = transfer->only_listed ? is_named(&transfer->outputs, path)
                                               : !transfer->top_only || !strchr(path, '/');
        AUTO(free) char *whole = path_join(folder, path);
        if (is_wanted &&
            !transfer_passes_over(&(struct output_batch){ .found = !transfer->only_listed }, whole))
            strv_add(paths, path);
    }
}

/* Whoever names the outputs of a job that succeeds has no use for the rest. */
static void choose_named(const struct transfer *transfer, const struct strv *changes,
                         bool succeeded, struct delivery *delivery)
{
    strv_add_all(&delivery->files.paths, transfer->outputs.items, transfer->outputs.count);
    delivery->files.keep_paths = transfer->keep_paths;
    for (size_t i = 0; i < changes->count && !succeeded && !delivery->leaves_files; i++)
        delivery->leaves_files = !is_named(&transfer->outputs, version_path(changes->items[i]));
}

static void choose_changed(const struct transfer *transfer, const struct strv *changes,
                           bool succeeded, struct delivery *delivery)
{
    int64_t left_bytes = 0;
    const char *left = NULL;
    delivery->files.keep_paths = delivery->files.found = true;
    VEC_EACH(version, changes) {
        const char *path = version_path(*version);
        if (transfer->top_only && strchr(path, '/')) {
            left_bytes += version_bytes(*version);
            left = *path_name(path) ? path : left;
        } else {
            strv_add(&delivery->files.paths, path);
            delivery->leaves_files = delivery->leaves_files || str_after(*version, "link ");
        }
    }
    if (left && succeeded && left_bytes > most_kept_bytes)
        delivery->note =
            xasprintf("%s in folders such as %.*s was not named as output, and is gone",
                      format_size(left_bytes).text, (int)strcspn(left, "/"), left);
    else if (left)
        delivery->leaves_files = true;
}

static bool may_run_again(const struct launch *launch, bool exited, bool succeeded)
{
    const struct rules *rules = &launch->program.rules;
    return !exited || rules->rerun || rules->exit_hold.when ||
           (!succeeded && launch->request.retries);
}

struct delivery transfer_plan_delivery(const struct launch *launch, const struct result *result,
                                       const char *folder, const struct strv *inputs)
{
    const struct transfer *transfer = &launch->program.transfer;
    /* A job that exits to be resumed has not made its outputs yet. */
    int64_t resume_code = launch->request.resume_exit_code;
    bool exited = str_equal(result->outcome, OUTCOME_EXITED) &&
                  (!resume_code || result->exit_code != resume_code),
         succeeded = exited && result->exit_code == 0;
    struct delivery delivery = { .streams.optional = true, .files.optional = !exited };
    strv_add(&delivery.streams.paths, OUTPUT_NAME);
    strv_add(&delivery.streams.paths, ERROR_NAME);
    AUTO(strv) struct strv changes = { 0 };
    list_changes(folder, inputs ?: &(struct strv){ 0 }, &changes);
    /* Even with no file, a later attempt must replace the results of the one before. */
    delivery.may_resume = !transfer->afresh && may_run_again(launch, exited, succeeded) &&
                          (changes.count || launch->attempt.number > 1);
    if (!inputs || (transfer->only_at_exit && !exited) ||
        (transfer->only_on_success && result->exit_code != transfer->success_code))
        delivery.leaves_files = changes.count;
    else if (transfer->outputs.count || transfer->only_listed)
        choose_named(transfer, &changes, succeeded, &delivery);
    else
        choose_changed(transfer, &changes, succeeded, &delivery);
    delivery.files.then_remove =
        delivery.files.found && delivery.leaves_files && !delivery.may_resume;
    return delivery;
}

void delivery_cleanup(struct delivery *delivery)
{
    strv_cleanup(&delivery->streams.paths);
    strv_cleanup(&delivery->files.paths);
    free(delivery->note);
}

static bool is_link(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 && S_ISLNK(info.st_mode);
}

const char *transfer_output_name(const struct output_batch *batch, const char *path)
{
    return batch->found ? path : transfer_landing_name(path, batch->keep_paths);
}

bool transfer_passes_over(const struct output_batch *batch, const char *path)
{
    struct stat info;
    bool exists = stat(path, &info) == 0;
    if (batch->found && is_link(path))
        return !exists || !S_ISREG(info.st_mode);
    return batch->optional && !exists;
}

int transfer_send(struct file_stream *files, const struct output_batch *batch, struct error *err)
{
    VEC_EACH(path, &batch->paths)
        if (!transfer_passes_over(batch, *path))
            file_stream_send(files, *path, transfer_output_name(batch, *path), 0);
    file_stream_send_end(files);
    file_stream_receive(files, &(struct strv){ 0 });
    TRY(file_stream_result(files, err));
    for (size_t i = 0; i < batch->paths.count && batch->then_remove; i++)
        if (!is_link(batch->paths.items[i]))
            unlink(batch->paths.items[i]);
    return 0;
}
