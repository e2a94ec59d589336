#include "client/recurring.h"

#include <inttypes.h>

#include "base/file.h"
#include "client/commands.h"
#include "model/program_name.h"

const struct cli_option recurring_options[] = {
    { "repeat", 0, "SCHEDULE", "Run it again and again, as in '30 2 * * mon-fri' or @daily" },
    { "time-zone", 0, "ZONE", "That of --repeat, as in Europe/Berlin; else the controller's" },
    { "replace", .help = "With --repeat: take the place of your recurring job of the same name" },
    { 0 },
};

static char *name_of(const struct draft *draft)
{
    const struct program *program = &draft->program;
    if (draft->request.name)
        return xstrdup(draft->request.name);
    if (!draft->payload.script && program->command.count)
        return program_name(program->command.items[0], program->use_shell);
    return xstrdup(path_name(program->script_path ?: "job"));
}

int recurring_submit(struct draft *draft, const struct cli_args *args, struct api *api, int64_t *id,
                     struct error *err)
{
    if (!cli_text(args, "repeat"))
        return fail(err, -EINVAL, "--time-zone and --replace need --repeat");
    AUTO(buf) struct buf job = { 0 }, body = { 0 };
    AUTO(free) char *name = name_of(draft);
    AUTO(json) json_t *receipt = NULL;
    draft->submitted_by = 0;
    TRY(draft_put_body(draft, api, &job, err));
    json_open(&body, NULL, '{');
    json_put_text(&body, "name", name);
    json_put_text(&body, "schedule", cli_text(args, "repeat"));
    json_put_text(&body, "time_zone", cli_text(args, "time-zone"));
    json_put_bool(&body, "replace", cli_flag(args, "replace"));
    json_put_raw(&body, "job", job.data);
    json_close(&body, '}');
    TRY(api_call(api, &(struct api_call){ "POST", "/recurring-jobs", body.data }, &receipt, err));
    print_messages(receipt);
    *id = json_get_int(receipt, "id");
    return 0;
}

static const struct cli_option user_options[] = {
    { "user", 'u', "USER", "Another user's, if you are an admin" },
    { 0 },
};
static const struct cli_option list_options[] = { CLI_JSON, { 0 } };

static void add_id(struct table *table, int64_t id)
{
    table_add_text(table, id ? format_label("%" PRId64, id).text : NULL, PLAIN);
}

static void add_text(struct table *table, const json_t *object, const char *key)
{
    AUTO(free) char *text = json_dup_text(object, key);
    table_add_text(table, text, PLAIN);
}

static int run_list(const struct cli_args *args, struct error *err)
{
    AUTO(buf) struct buf path = { 0 };
    AUTO(json) json_t *reply = NULL;
    buf_puts(&path, "/recurring-jobs");
    api_put_query(&path, "user", cli_text(args, "user"));
    TRY(call_api(&(struct api_call){ "GET", path.data }, &reply, err));
    const json_t *all = json_object_get(reply, "recurring_jobs");
    if (cli_flag(args, "json")) {
        print_json(all);
        return 0;
    }
    AUTO(table) struct table table = { "NAME|USER|SCHEDULE|ZONE?|STATE|>JOB|DUE|>PREVIOUS?|NOTE?" };
    JSON_EACH(each, all) {
        add_text(&table, each, "name");
        add_text(&table, each, "user");
        add_text(&table, each, "schedule");
        add_text(&table, each, "time_zone");
        if (json_get_bool(each, "paused"))
            table_add_text(&table, "paused", YELLOW);
        else if (json_has(each, "problem"))
            table_add_text(&table, "blocked", RED);
        else
            table_add_text(&table, "active", GREEN);
        add_id(&table, json_get_int(each, "job_id"));
        table_add_text(&table, format_moment(json_get_int(each, "due_ms") ?: NONE).text, PLAIN);
        add_id(&table, json_get_int(each, "previous_job_id"));
        add_text(&table, each, "problem");
    }
    table_print(&table);
    return 0;
}

static int run_action(const struct cli_args *args, struct error *err)
{
    bool removes = str_equal(args->command->name, "remove");
    AUTO(free) char *named =
        api_path("recurring-jobs", args->words.items[0], removes ? NULL : args->command->name);
    AUTO(buf) struct buf path = { 0 };
    buf_puts(&path, named);
    api_put_query(&path, "user", cli_text(args, "user"));
    return call_api(&(struct api_call){ removes ? "DELETE" : "POST", path.data, .once = removes },
                    NULL, err);
}

#define ACTION(word)                                                                               \
    .name = word, .usage = "NAME", .examples = "berth recurring " word " nightly",                 \
    .options = { user_options }, .min_words = 1, .max_words = 1, .run = run_action

static const struct command list_command = {
    .name = "list",
    .summary = "List them, each with its next run",
    .examples = "berth recurring list",
    .options = { user_options, list_options },
    .run = run_list,
};
static const struct command pause_command = {
    ACTION("pause"),
    .summary = "Submit no more runs; one that has started goes on",
};
static const struct command resume_command = {
    ACTION("resume"),
    .summary = "Go on from the next time in its schedule",
};
static const struct command remove_command = {
    ACTION("remove"),
    .summary = "Remove one; a run that has started goes on",
};

const struct command recurring_command = {
    .name = "recurring",
    .summary = "List, pause or remove jobs that run by a schedule",
    .details = "Add one with `berth submit --repeat`.",
    .examples = "berth submit --name nightly --repeat '30 2 * * *' backup.sh\n"
                "berth recurring list",
    .subcommands = (const struct command *const[]){ &list_command, &pause_command, &resume_command,
                                                    &remove_command, NULL },
};
