#include "controller/job_api/item_lists.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/wording/files.h"
#include "base/wording/general.h"
#include "base/wording/items.h"
#include "base/wording/requests.h"
#include "controller/http/sliced_call.h"
#include "controller/jobs/files.h"
#include "model/item_words.h"
#include "model/pattern.h"
#include "model/transfer/names.h"

enum { BYTES_PER_STEP = 32 * 1024 };
/* With more, a log for each task would make its folder slow to use, and too full to look through.
 */
static const int64_t most_separate_logs = 1000;

struct item_list {
    char *text, *file, *name;

    int (*then)(struct call *call, struct error *err);
    int fd;
    size_t bytes_read; /* of `text` */
    struct item_reader reader;
    struct items *items;
};

#define RECORD struct item_list
static const struct member members[] = {
    { MEMBER("items", TEXT, text),
      "Lines of text, with a task for each that is not blank. Its line is put in place of {} in "
      "`command`, and in BERTH_ITEM. With no command or script, each line is a shell command" },
    { MEMBER("items_file", NAME, file), "The same, as the hash of an uploaded file" },
    { MEMBER("items_name", TEXT, name),
      "The name of the list's file, for errors; a .csv or .tsv may have its cells in quotes",
      .max = 4 * KIB },
    { 0 },
};
const struct record_type item_list_type = { sizeof(RECORD), members };
#undef RECORD

bool item_list_is_given(const json_t *body)
{
    return json_has(body, "items") || json_has(body, "items_file");
}

static void release(void *state)
{
    struct item_list *list = state;
    record_clear(&item_list_type, list);
    fd_cleanup(&list->fd);
    item_reader_cleanup(&list->reader);
    items_free(list->items);
}

static void set_default(json_t *body, const char *key, json_t *value)
{
    if (json_has(body, key))
        json_decref(value);
    else
        json_object_set_new(body, key, value);
}

static bool wants_one_log(const json_t *body, int64_t count)
{
    if (json_has(body, "bundle") || json_has(body, "transfer") || json_get_bool(body, "attach"))
        return false;
    AUTO(free) char *output = json_dup_text(body, "output");
    return output ? count > 1 && !pattern_uses(output, "ja") : count > most_separate_logs;
}

/* This is done before the submit hook runs, so that it sees the size of the array. */
static void put_implied(json_t *body, const struct items *items)
{
    set_default(body, "items_are", json_string(ITEMS_ARE_TEXT));
    set_default(body, "array", json_sprintf("1-%" PRId64, items->count));
    if (!str_equal(json_get_string(body, "items_are"), ITEMS_ARE_TEXT))
        return;
    if (!json_has(body, "script") && !json_array_size(json_object_get(body, "command")))
        json_object_set_new(body, "command", json_pack("[sss]", "sh", "-c", ITEM_MARK));
    if (wants_one_log(body, items->count))
        set_default(body, "one_log", json_true());
}

/* Returns how many bytes it has read. */
static int read_stretch(struct item_list *list, struct error *err)
{
    char data[BYTES_PER_STEP];
    const char *stretch = list->text ? list->text + list->bytes_read : data;
    ssize_t length =
        list->text ? (ssize_t)strnlen(stretch, sizeof data) : read(list->fd, data, sizeof data);
    if (length < 0)
        return fail_errno(err, "the controller cannot read the list");
    list->bytes_read += length;
    TRY(item_reader_feed(&list->reader, stretch, length, err));
    return (int)length;
}

static int take_step(struct call *call, void *context, struct error *err)
{
    struct item_list *list = call->state;
    if (call->ctl->closing)
        return fail_as(err, controller_stopping);
    int length = read_stretch(list, err);
    TRY(length);
    if (length)
        return CALL_GOES_ON;
    TRY(item_reader_finish(&list->reader, &list->items, err));
    put_implied(call->json, list->items);
    return list->then(call, err);
}

static int open_upload(const struct call *call, const char *hash, struct error *err)
{
    TRY(files_check_hash(hash, err));
    AUTO(free) char *path = files_path(call->caller.user, hash);
    if (files_touch(path) == NONE)
        return fail_as(err, upload_missing, .hash = hash);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? fail_errno(err, "the controller cannot read the list") : fd;
}

int item_list_read(struct call *call, int (*then)(struct call *call, struct error *err),
                   struct error *err)
{
    struct item_list *list = call_keep(call, sizeof *list, release);
    *list = (struct item_list){ .then = then, .fd = -1 };
    TRY(record_read(&item_list_type, list, call->json, err));
    for (const struct member *member = members; member->name; member++)
        json_object_del(call->json, member->name);
    if (list->text && list->file)
        return fail_as(err, list_given_twice);
    if (list->file) {
        list->fd = open_upload(call, list->file, err);
        TRY(list->fd);
    }
    list->reader.name = list->name ?: "items";
    return call_in_slices(call, WORK_BACKGROUND, take_step, NULL, NULL);
}

struct items *item_list_take(struct call *call)
{
    if (call->release != release)
        return NULL;
    AUTO(free) struct item_list *list = TAKE(call->state);
    struct items *items = TAKE(list->items);
    call->release = NULL;
    release(list);
    return items;
}

int item_list_check(const struct submission *submission, struct error *err)
{
    const struct items *items = submission->items;
    const struct program program = submission_program(submission);
    if (!items != !program.items_are)
        return fail_as(err, list_missing);
    if (!items)
        return 0;
    int64_t tasks = ranges_size(&submission->indices);
    if (tasks != items->count)
        return fail_as(err, list_and_array_differ, .items = items->count, .tasks = tasks);
    if (str_equal(program.items_are, ITEMS_ARE_TEXT))
        return item_check_program(&program, items->longest_bytes, err);
    if (!str_equal(program.items_are, ITEMS_ARE_PATCHES))
        return fail_as(err, unknown_item_form, .value = program.items_are);
    return 0;
}

/* A patch would replace what the hook has written. In `dialect_data` it only adds to that. */
static int check_against_hook(const json_t *patch, const json_t *asked, const json_t *hooked,
                              struct error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)patch, key, value) {
        const json_t *before = json_object_get(asked, key), *after = json_object_get(hooked, key);
        if (before != after && !json_equal(before, after) && !str_equal(key, "dialect_data"))
            return fail_as(err, item_undoes_hook, .member = key, .most = MAX_SEPARATE_TASKS);
    }
    return 0;
}

static int check_patch(const struct call *call, const json_t *hooked, const char *item,
                       struct program *program, const struct payload *payload, struct error *err)
{
    AUTO(json) json_t *patch = NULL;
    TRY(item_patch_program(item, program, &patch, err));
    TRY(check_against_hook(patch, call->json, hooked, err));
    TRY(program_check(program, payload, err));
    return transfer_check_names(program, err);
}

int item_list_check_patch(const struct call *call, const json_t *hooked,
                          const struct submission *submission, const struct payload *payload,
                          int64_t rank, struct error *err)
{
    const struct program shared = submission_program(submission);
    AUTO(program) struct program program = { 0 };
    record_copy(&program_type, &program, &shared);
    AUTO(free) char *item = items_copy_at(submission->items, rank);
    int rc = check_patch(call, hooked, item, &program, payload, err);
    if (rc < 0)
        return fail_wrap_as(err, rc, in_task, .index = ranges_at(&submission->indices, rank));
    return 0;
}
