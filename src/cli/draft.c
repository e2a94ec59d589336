#include "cli/draft.h"

#include <assert.h>
#include <grp.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/script_check.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/uploads.h"
#include "model/workflow.h"

int draft_init(struct draft *draft, struct error *err)
{
    struct program *program = &draft->program;
    program->folder = getcwd(NULL, 0);
    if (!program->folder)
        return fail_errno(err, "cannot tell which folder this is");
    program->submit_host = system_host_name();
    program->submit_platform = system_platform();
    /* Reading it means setting it, and under DRMAA another thread may make a file just then. */
    program->umask = umask(077);
    umask((mode_t)program->umask);
    /* Most people have a group of their own number, and looking that up would only cost time. */
    const struct group *group = getegid() == geteuid() ? NULL : getgrgid(getegid());
    program->group = group ? xstrdup(group->gr_name) : NULL;
    /* A job reaches the cluster through its node, and a token is not to be stored. */
    for (char **entry = environ; *entry; entry++)
        if (!str_after(*entry, "BERTH_TOKEN=") && !str_after(*entry, "BERTH_URL=") &&
            !str_after(*entry, SUBMITS_FOR_VARIABLE "="))
            strv_add(&draft->payload.environment, *entry);
    const char *submitter = getenv(SUBMITS_FOR_VARIABLE);
    if (submitter && *submitter &&
        parse_int(submitter, 1, INT64_MAX, &draft->submitted_by, err) < 0)
        return fail_wrap(err, -EINVAL, SUBMITS_FOR_VARIABLE);
    return 0;
}

void draft_cleanup(struct draft *draft)
{
    request_cleanup(&draft->request);
    record_clear(&program_type, &draft->program);
    record_clear(&payload_type, &draft->payload);
    ranges_cleanup(&draft->array);
    free(draft->bundle_path);
    free(draft->bundle_start);
    free(draft->items_path);
    items_free(draft->items);
    free(draft->items_file);
    json_decref(draft->tasks);
    json_decref(draft->first);
    strv_cleanup(&draft->touched);
    strv_cleanup(&draft->given);
}

int draft_set(struct draft *draft, const char *name, const char *text, struct error *err)
{
    const struct member *member = record_member(&request_type, name);
    void *record = member ? (void *)&draft->request : &draft->program;
    if (member)
        strv_add(&draft->touched, name);
    member = member ?: record_member(&program_type, name);
    assert(member);
    if (text)
        return record_set(member, record, text, err);
    record_clear(&(struct record_type){ 0, (struct member[]){ *member, { 0 } } }, record);
    return 0;
}

int draft_set_number(struct draft *draft, const char *name, int64_t value, struct error *err)
{
    static const char *const units[MEMBER_RECORDS] = {
        [MEMBER_SIZE] = "B", [MEMBER_DURATION] = "s"
    };
    const char *unit = units[record_member(&request_type, name)->type] ?: "";
    return draft_set(draft, name, format_label("%" PRId64 "%s", value, unit).text, err);
}

int draft_set_array(struct draft *draft, const char *text, struct error *err)
{
    const char *limit = strchr(text, '%');
    AUTO(free) char *indices = xstrndup(text, strcspn(text, "%"));
    struct ranges array;
    TRY(ranges_parse(indices, &array, err));
    ranges_cleanup(&draft->array);
    draft->array = array;
    return limit ? draft_set(draft, "array_limit", limit + 1, err) : 0;
}

void draft_set_folder(struct draft *draft, const char *path)
{
    AUTO(free) char *here = getcwd(NULL, 0);
    free(draft->program.folder);
    draft->program.folder = path_join(here ?: "/", path);
}

int draft_option(const struct cli_option *option, void *target, const char *value,
                 struct error *err)
{
    return draft_set(target, option->data, value, err);
}

int draft_read_script(struct draft *draft, const char *path, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    TRY(file_read_text(path, MAX_SCRIPT_BYTES, &text, err));
    if (!buf_text(&text)[strspn(buf_text(&text), " \t\n")]) {
        if (!str_equal(path, "-"))
            return fail(err, -EINVAL, "the script %s is empty", path);
        error_set(err, "the script on standard input is empty");
        return fail_hint(err, -EINVAL,
                         "name its file after the options; if you did, the last option lacks a "
                         "value, and took that name for it");
    }
    draft->payload.script = buf_take(&text);
    if (!str_equal(path, "-"))
        draft->program.script_path =
            path_join(draft->program.folder, str_after(path, "./") ?: path);
    return 0;
}

int draft_read_directives(const struct draft *draft, const char *marker,
                          const struct command *command, void *target, struct error *err)
{
    AUTO(free) char *copy = xstrdup(draft->payload.script);
    const char *source =
        draft->program.script_path ? path_name(draft->program.script_path) : "the script";
    char *rest = copy;
    int count = 0, number = 1;
    bool in_head = true;
    for (char *line; (line = text_next_line(&rest)); number++) {
        const char *options = str_after(line, marker);
        in_head = in_head && strchr("#", line[strspn(line, " \t")]);
        if (!options || !strchr(" \t-", *options))
            continue;
        /* People end such lines as they would those of a long command. */
        char *last = strrchr(line, '\\');
        if (last && strchr(" \t", last[-1]) && !last[1 + strspn(last + 1, " \t")])
            *last = '\0';
        /* Scripts that write other scripts have many late directives, so only berth's own draw a
         * warning. */
        if (!in_head && str_equal(marker, "#BERTH"))
            cli_warn("%s:%d: this %s line comes after a command, so it is not read", source, number,
                     marker);
        if (!in_head)
            break;
        int rc = command ? cli_apply_line(options, command, target, err) : 0;
        if (rc < 0)
            return fail_wrap(err, rc, "%s:%d", source, number);
        count++;
    }
    return count;
}

int draft_book_id(struct draft *draft, struct api *api, struct error *err)
{
    AUTO(json) json_t *receipt = NULL;
    struct label body = format_label("{\"tasks\":%" PRId64 "}", ranges_size(&draft->array));
    TRY(api_call(api, &(struct api_call){ "POST", "/ids", body.text }, &receipt, err));
    draft->id = json_get_int(receipt, "id");
    return 0;
}

static void put_task(struct buf *body, const struct draft *draft)
{
    record_put_members(body, &request_type, &draft->request);
    record_put_members(body, &program_type, &draft->program);
    json_put_bool(body, "hold", draft->hold);
}

void draft_add_task(struct draft *draft, const struct draft *task)
{
    AUTO(buf) struct buf text = { 0 };
    json_open(&text, NULL, '{');
    put_task(&text, task);
    json_close(&text, '}');
    AUTO(json) json_t *members = json_loadb(text.data, text.length, 0, NULL);
    draft->first = draft->first ?: json_incref(members);
    draft->tasks = draft->tasks ?: json_array();
    json_array_append_new(draft->tasks, json_diff(draft->first, members));
}

/* Tasks that are alike stay one record. */
static bool tasks_differ(const struct draft *draft)
{
    JSON_EACH(patch, draft->tasks)
        if (json_object_size(patch))
            return true;
    return false;
}

static void put_items(struct buf *body, const struct draft *draft)
{
    if (draft->items_file)
        return json_put_text(body, "items_file", draft->items_file);
    AUTO(buf) struct buf text = { 0 };
    VEC_EACH(piece, &draft->items->pieces)
        buf_puts(&text, piece->text);
    json_put_text(body, "items", text.data);
}

static void put_draft(struct buf *body, const struct draft *draft)
{
    json_open(body, NULL, '{');
    put_task(body, draft);
    record_put_members(body, &payload_type, &draft->payload);
    record_put_members(body, &submission_type, &(struct submission){ .indices = draft->array });
    if (draft->id)
        json_put_int(body, "id", draft->id);
    if (draft->submitted_by)
        json_put_int(body, "submitted_by", draft->submitted_by);
    if (draft->items)
        put_items(body, draft);
    if (tasks_differ(draft))
        json_put_value(body, "tasks", draft->tasks);
    json_close(body, '}');
}

int draft_put_body(struct draft *draft, struct api *api, struct buf *body, struct error *err)
{
    TRY(uploads_settle(draft, api, err));
    put_draft(body, draft);
    return 0;
}

int draft_print(struct draft *draft, struct api *api, struct error *err)
{
    AUTO(buf) struct buf body = { 0 };
    TRY(draft_put_body(draft, api, &body, err));
    if (fd_write_all(STDOUT_FILENO, body.data, body.length) < 0)
        return fail_errno(err, "cannot print it");
    return 0;
}

static int send_draft(const struct draft *draft, struct api *api, const char *path, json_t **ret,
                      struct error *err)
{
    AUTO(buf) struct buf body = { 0 };
    put_draft(&body, draft);
    return api_call(api, &(struct api_call){ "POST", path, body.data, system_random_id().text },
                    ret, err);
}

void print_messages(const json_t *reply)
{
    AUTO(strv) struct strv messages = { 0 };
    json_read_list(json_object_get(reply, "messages"), &messages);
    VEC_EACH(message, &messages)
        cli_note("%s", *message);
}

/* The node checks this too, but by then the job may have waited for hours. */
static int check_command(const struct draft *draft, struct error *err)
{
    const struct program *program = &draft->program;
    if (!program->command.count || draft->payload.script || draft->bundle_path || program->image)
        return 0;
    char *by_shell[] = { "sh", "-c", program->command.items[0], NULL };
    return script_check_command(program->use_shell ? by_shell : program->command.items,
                                program->folder, NULL, err);
}

int draft_submit(struct draft *draft, struct api *api, int64_t *id, struct error *err)
{
    AUTO(json) json_t *receipt = NULL;
    TRY(check_command(draft, err));
    TRY(uploads_settle(draft, api, err));
    TRY(send_draft(draft, api, "/jobs", &receipt, err));
    print_messages(receipt);
    *id = json_get_int(receipt, "id");
    return 0;
}

int draft_dry_run(struct draft *draft, struct api *api, json_t **why, struct error *err)
{
    TRY(uploads_settle(draft, NULL, err));
    TRY(uploads_send_items(draft, api, err));
    return send_draft(draft, api, "/dry-runs", why, err);
}

int draft_changes(const struct draft *draft, json_t **ret, struct error *err)
{
    AUTO(buf) struct buf set = { 0 };
    json_t *changes;
    record_put(&set, NULL, &request_type, &draft->request);
    TRY(json_parse_object(set.data, set.length, &changes, err));
    VEC_EACH(member, &draft->touched)
        if (!json_object_get(changes, *member))
            json_object_set_new(changes, *member, json_null());
    *ret = changes;
    return 0;
}

int draft_update(const struct draft *draft, struct api *api, const char *job, struct error *err)
{
    AUTO(buf) struct buf body = { 0 };
    AUTO(json) json_t *changes = NULL, *outcome = NULL;
    TRY(draft_changes(draft, &changes, err));
    json_put_value(&body, NULL, changes);
    AUTO(free) char *path = api_path("jobs", job, NULL);
    TRY(api_call(api, &(struct api_call){ "PATCH", path, body.data }, &outcome, err));
    print_messages(outcome);
    return 0;
}
