#include "node/transfer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "node/supervision.h"

bool transfer_is_file(const char *stream)
{
    return stream && !str_equal(stream, "/dev/null");
}

int transfer_connect(struct carrier *carrier, const char *name, const char *kind,
                     const struct launch *launch, struct error *err)
{
    struct api api = API_CLOSED;
    struct label path = format_label("/attempts/%s/%s", name, kind);
    spool_point_api(&api);
    int rc = api_call(&api, &(struct api_call){ "GET", path.text, .upgrade = true }, NULL, err);
    TRY(rc == -EAGAIN || rc == -EUSERS ? -ECONNRESET : rc);
    fcntl(api.wire.fd, F_SETFL, 0);
    *carrier = (struct carrier){ api.wire.fd, api.input, launch->max_unpacked_bytes };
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

/* Each plain file at the top, as "INODE SIZE TIME/NAME". A chmod changes none of these, so an input
 * that has only had one does not come back over a newer copy. */
void transfer_list_versions(const char *folder, struct strv *versions)
{
    AUTO(strv) struct strv names = { 0 };
    folder_read_all(folder, &names, &(struct error){ 0 });
    VEC_EACH(name, &names) {
        AUTO(free) char *path = path_join(folder, *name);
        struct stat info;
        if (!str_after(*name, ".berth-") && stat(path, &info) == 0 && S_ISREG(info.st_mode))
            strv_adopt(versions, xasprintf("%llu %lld %lld.%ld/%s", (unsigned long long)info.st_ino,
                                           (long long)info.st_size, (long long)info.st_mtime,
                                           info.st_mtim.tv_nsec, *name));
    }
}

static void send_new_files(struct carrier *carrier, const struct strv *inputs)
{
    AUTO(strv) struct strv versions = { 0 };
    transfer_list_versions(".", &versions);
    VEC_EACH(version, &versions)
        if (!strv_contains(inputs, *version))
            carry_send(carrier, path_name(*version), path_name(*version), 0);
}

int transfer_send_outputs(struct carrier *carrier, const struct transfer *transfer, bool exited,
                          const struct strv *inputs, struct error *err)
{
    /* These go first, while there is room. */
    static const char *const streams[] = { OUTPUT_NAME, ERROR_NAME };
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        if (file_exists(streams[i]))
            carry_send(carrier, streams[i], streams[i], 0);
    if (exited && (transfer->outputs.count || transfer->only_listed))
        carry_send_listed(carrier, &transfer->outputs, transfer->keep_paths);
    else if (exited)
        send_new_files(carrier, inputs);
    carry_send_end(carrier);
    carry_receive(carrier, &(struct strv){ 0 });
    return carrier_result(carrier, err);
}
