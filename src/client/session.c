/* berth session. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/blocker.h"
#include "cli/jobs.h"
#include "client/commands.h"
#include "model/session.h"
#include "model/sleep/view.h"

static const int64_t longest_pause_ms = 250;

static int read_session(struct session *session, const json_t *json, struct error *err)
{
    session_cleanup(session);
    return record_read(&session_type, session, json, err);
}

static int collect(void *context, const char *data, size_t length, struct error *err)
{
    buf_put(context, data, length);
    return 0;
}

static int report_failure(struct api *api, const struct session *session, struct error *err)
{
    AUTO(buf) struct buf log = { 0 };
    struct label path = format_label("/jobs/%" PRId64 "/logs?tail=2000", session->id);
    struct error ignored; /* a session that never started has no log */
    api_call(api, &(struct api_call){ "GET", path.text, .sink = collect, .context = &log }, NULL,
             &ignored);
    for (char *rest = log.data, *line; rest && (line = text_next_line(&rest));)
        cli_note("%s", line);
    return fail(err, -ECHILD, "session %" PRId64 " has ended: %s", session->id,
                session->message ?: "");
}

static void say_why(struct api *api, int64_t id)
{
    AUTO(json) json_t *why = NULL;
    struct label path = format_label("/jobs/%" PRId64 "/why", id);
    struct error ignored; /* the wait goes on without an explanation */
    if (api_get(api, path.text, &why, &ignored) == 0 && json_has(why, "reason"))
        cli_note("session %" PRId64 " is queued. %s Ctrl-C leaves it waiting.", id,
                 why_blocker(why).text);
}

static int await_ready(struct api *api, int64_t id, bool as_json, struct error *err)
{
    for (int looks = 0;; looks++) {
        clock_sleep_ms(MIN(looks * 10, longest_pause_ms));
        AUTO(json) json_t *json = NULL;
        AUTO(session) struct session session = { 0 };
        TRY(api_get(api, format_label("/sessions/%" PRId64, id).text, &json, err));
        TRY(read_session(&session, json, err));
        if (session.ended_ms != NONE)
            return report_failure(api, &session, err);
        if (looks == 0 && str_equal(session.state, SESSION_QUEUED))
            say_why(api, id);
        if (!str_equal(session.state, SESSION_READY))
            continue;
        if (isatty(STDOUT_FILENO) && !as_json)
            cli_note("session %" PRId64 " is ready on %s, until %s", id, session.node,
                     format_moment(session.ends_ms).text);
        if (as_json)
            print_json(json);
        else
            cli_say("%s", session.url ?: "");
        return 0;
    }
}

/* `*ret` stays NULL if none is given. */
static int gather_fields(const struct cli_args *args, char **ret, struct error *err)
{
    AUTO(strv) struct strv entries = { 0 };
    VEC_EACH(value, &args->values) {
        if (!str_equal(value->option->name, "field"))
            continue;
        AUTO(free) char *name = xstrndup(value->text, strcspn(value->text, "="));
        if (!str_is_name(name) || !value->text[strlen(name)])
            return fail(err, -EINVAL, "--field: '%s' is not NAME=VALUE", value->text);
        env_set(&entries, name, "%s", value->text + strlen(name) + 1);
    }
    if (!entries.count)
        return 0;
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    VEC_EACH(entry, &entries) {
        AUTO(free) char *name = xstrndup(*entry, strcspn(*entry, "="));
        json_put_text(&json, name, *entry + strlen(name) + 1);
    }
    json_close(&json, '}');
    *ret = buf_take(&json);
    return 0;
}

static int run_start(const struct cli_args *args, struct error *err)
{
    AUTO(draft) struct draft draft = { 0 };
    AUTO(api) struct api api = API_CLOSED;
    AUTO(json) json_t *receipt = NULL;
    AUTO(buf) struct buf body = { 0 };
    TRY(cli_apply(args, &draft, err));
    AUTO(free) char *fields = NULL;
    TRY(gather_fields(args, &fields, err));
    const struct request *asked = &draft.request;
    struct choices choices = { args->words.count ? args->words.items[0] : NULL,
                               (char *)cli_text(args, "environment"),
                               asked->gpu_type,
                               asked->cpus,
                               asked->memory_bytes,
                               asked->gpus_milli,
                               asked->time_limit_s,
                               .path = getenv("PATH"),
                               .gpu_memory_bytes = asked->gpu_memory_bytes,
                               .account = (char *)cli_text(args, "account"),
                               .qos = (char *)cli_text(args, "qos"),
                               .fields = fields };
    if (asked->all_memory)
        return fail(err, -EINVAL, "a session's memory is a size, as in 8G");
    json_open(&body, NULL, '{');
    record_put_members(&body, &choices_type, &choices);
    json_close(&body, '}');
    TRY(api_discover(&api, err));
    TRY(api_call(&api,
                 &(struct api_call){ "POST", "/sessions", body.data, system_random_id().text },
                 &receipt, err));
    JSON_EACH(message, json_object_get(receipt, "messages"))
        cli_note("%s", json_string_value(message) ?: "");
    int64_t id = json_get_int(receipt, "id");
    if (!cli_flag(args, "detach"))
        return await_ready(&api, id, cli_flag(args, "json"), err);
    printf(cli_flag(args, "json") ? "{\"id\": %" PRId64 "}\n" : "%" PRId64 "\n", id);
    return 0;
}

static int run_list(const struct cli_args *args, struct error *err)
{
    AUTO(json) json_t *sessions = NULL;
    int rc = fetch_list(args, "/sessions", "sessions", &sessions, err);
    if (rc)
        return MIN(rc, 0);
    AUTO(table) struct table table = {
        "ID|APP|ENVIRONMENT?|STATE|>LEFT?|>CPUS|GPUS?|>BUSY?|NODE?|NOTE?"
    };
    JSON_EACH(json, sessions) {
        AUTO(session) struct session session = { 0 };
        TRY(read_session(&session, json, err));
        int64_t left_s = MAX(session.ends_ms - clock_wall_ms(), 0) / 1000;
        table_add(&table, "%" PRId64, session.id);
        table_add_text(&table, session.app, PLAIN);
        table_add_text(&table, session.environment, PLAIN);
        AUTO(sleep_view) struct sleep_view sleep = sleep_view_read(session.sleep);
        const char *state = session.state;
        if (sleep.state && str_equal(state, SESSION_READY))
            state = sleep_state_for_people(session.sleep);
        table_add_text(&table, state, state_colour(state));
        table_add_text(
            &table, session.ends_ms == NONE ? NULL : format_duration_roughly(left_s).text, PLAIN);
        table_add(&table, "%" PRId64, session.cpus);
        table_add_text(&table, format_gpus(session.gpus_milli, session.gpu_type).text, PLAIN);
        table_add_text(&table,
                       session.gpu_percent == NONE
                           ? NULL
                           : format_label("%" PRId64 "%%", session.gpu_percent).text,
                       PLAIN);
        table_add_text(&table, session.node, PLAIN);
        const char *warning = sleep.warning ?: session.warning ?: sleep.why;
        if (warning)
            table_add_text(&table, warning, YELLOW);
        else
            table_add_text(&table, session.message ?: session.progress ?: session.url, PLAIN);
    }
    table_print(&table);
    return 0;
}

static void put_what_field_takes(struct buf *out, const json_t *field)
{
    AUTO(strv) struct strv choices = { 0 };
    json_read_list(json_object_get(field, "choices"), &choices);
    strv_join(out, &choices, ", ");
    if (!choices.count)
        buf_puts(out, json_get_string(field, "type") ?: "");
    if (json_has(field, "min"))
        buf_printf(out, " from %s", json_get_string(field, "min") ?: "");
    if (json_has(field, "max"))
        buf_printf(out, " up to %s", json_get_string(field, "max") ?: "");
    if (json_get_bool(field, "required"))
        buf_puts(out, " (required)");
}

static void print_fields(const json_t *apps)
{
    AUTO(table) struct table table = { "APP|FIELD|TAKES|DEFAULT?|MEANING" };
    bool has_any = false;
    JSON_EACH(app, apps) {
        JSON_EACH(field, json_object_get(app, "fields")) {
            AUTO(buf) struct buf takes = { 0 };
            put_what_field_takes(&takes, field);
            table_add_text(&table, json_get_string(app, "name"), PLAIN);
            table_add_text(&table, json_get_string(field, "name"), PLAIN);
            table_add_text(&table, takes.data, PLAIN);
            table_add_text(&table, json_get_string(field, "default"), PLAIN);
            table_add_text(&table, json_get_string(field, "label"), PLAIN);
            has_any = true;
        }
    }
    if (!has_any)
        return;
    putchar('\n');
    table_print(&table);
}

static int run_offers(const struct cli_args *args, struct error *err)
{
    AUTO(json) json_t *offers = NULL;
    TRY(call_api(&(struct api_call){ "GET", "/session-offers" }, &offers, err));
    if (cli_flag(args, "json")) {
        print_json(offers);
        return 0;
    }
    AUTO(table) struct table table = { "ENVIRONMENT?|GPUS|>CPUS|>MEMORY|>TIME|APPS" };
    JSON_EACH(app, json_object_get(offers, "apps"))
        if (json_has(app, "problem"))
            cli_warn("%s", json_get_string(app, "problem") ?: "");
    JSON_EACH(place, json_object_get(offers, "environments")) {
        AUTO(strv) struct strv apps = { 0 };
        AUTO(buf) struct buf list = { 0 };
        json_read_list(json_object_get(place, "apps"), &apps);
        strv_join(&list, &apps, ", ");
        JSON_EACH(size, json_object_get(place, "sizes")) {
            int64_t gpus = json_get_int(size, "max_gpus");
            table_add_text(&table, json_get_string(place, "name"), PLAIN);
            const char *type = json_get_string(size, "gpu_type") ?: "any";
            table_add_text(&table, gpus ? format_gpus(gpus * WHOLE_GPU, type).text : "none", PLAIN);
            table_add(&table, "%" PRId64, json_get_int(size, "max_cpus"));
            table_add_text(&table, format_size(json_get_int(size, "max_memory_bytes")).text, PLAIN);
            table_add_limit(&table, json_get_int(size, "max_time_s"));
            table_add_text(&table, size_at ? NULL : list.data, PLAIN);
        }
    }
    if (json_array_size(json_object_get(offers, "environments"))) {
        table_print(&table);
        print_fields(json_object_get(offers, "apps"));
        return 0;
    }
    cli_note("nothing is on offer: no environment has both a node that you may use and an app "
             "that exists");
    JSON_EACH(obstacle, json_object_get(offers, "obstacles"))
        cli_note("%s", json_string_value(obstacle) ?: "");
    return 0;
}

static int run_extend(const struct cli_args *args, struct error *err)
{
    int64_t by_s;
    AUTO(json) json_t *session = NULL;
    TRY(parse_duration(args->words.items[1], &by_s, err));
    AUTO(free) char *path = api_path("sessions", args->words.items[0], NULL),
                    *extend = api_path("sessions", args->words.items[0], "extend");
    TRY(call_api(&(struct api_call){ "POST", extend,
                                     format_label("{\"by_s\":%" PRId64 "}", by_s).text,
                                     .once = true },
                 NULL, err));
    TRY(call_api(&(struct api_call){ "GET", path }, &session, err));
    cli_say("It now ends at %s.", format_moment(json_get_int(session, "ends_ms")).text);
    return 0;
}

static int call_for_each(const struct cli_args *args, const char *method, const char *action,
                         struct error *err)
{
    int status = 0;
    VEC_EACH(id, &args->words) {
        AUTO(free) char *path = api_path("sessions", *id, action);
        int rc = call_api(&(struct api_call){ method, path }, NULL, err);
        if (args->words.count > 1)
            rc = job_report_refusal(*id, rc, err);
        TRY(rc);
        status = status || rc;
    }
    return status;
}

static int run_stop(const struct cli_args *args, struct error *err)
{
    return call_for_each(args, "POST", "stop", err);
}

static int run_delete(const struct cli_args *args, struct error *err)
{
    return call_for_each(args, "DELETE", NULL, err);
}

static const struct cli_option start_options[] = {
    { "environment", 'e', "NAME", "Where it runs; the first that has the app if not given" },
    { "field", 0, "NAME=VALUE", "A value for one of the app's own fields; may be repeated" },
    { "account", 0, "NAME", "The account that its use counts against" },
    { "qos", 0, "NAME", "Its service level" },
    { "detach", 'd', NULL, "Print its id, and do not wait" },
    CLI_JSON,
    { 0 },
};

static const struct command start = {
    .name = "start",
    .summary = "Start one, wait until it is ready, and print its address",
    .usage = "[APP]",
    .details = "The app is JupyterLab unless you name another. It is looked for on your present "
               "PATH, and runs for up to four hours unless you say otherwise.",
    .examples = "berth session start --gpus 1 --time 8h\n"
                "berth session start code-server --environment pytorch",
    .options = { size_options, start_options },
    .max_words = 1,
    .run = run_start,
};
static const struct command list = {
    .name = "list",
    .summary = "List yours, with those that ended lately",
    .examples = "berth session list",
    .options = { json_options },
    .run = run_list,
};
static const struct command offers = {
    .name = "offers",
    .summary = "List the apps, their fields, the environments, and the most that you can get",
    .examples = "berth session offers",
    .options = { json_options },
    .run = run_offers,
};
static const struct command extend = {
    .name = "extend",
    .summary = "Give one more time, if nobody else would wait longer for it",
    .usage = "ID DURATION",
    .examples = "berth session extend 12 2h",
    .min_words = 2,
    .max_words = 2,
    .makes_changes = true,
    .run = run_extend,
};
static const struct command stop = {
    .name = "stop",
    .summary = "End sessions; your files stay",
    .usage = "ID...",
    .examples = "berth session stop 12",
    .min_words = 1,
    .max_words = CLI_ANY,
    .makes_changes = true,
    .run = run_stop,
};
static const struct command delete_command = {
    .name = "delete",
    .summary = "Forget sessions that have ended, and remove their logs",
    .usage = "ID...",
    .examples = "berth session delete 12",
    .min_words = 1,
    .max_words = CLI_ANY,
    .makes_changes = true,
    .run = run_delete,
};

const struct command session_command = {
    .name = "session",
    .summary = "Run JupyterLab or another app, to use in a browser",
    .examples = "berth session start --gpus 1\nberth session list",
    .subcommands = (const struct command *const[]){ &start, &list, &offers, &extend, &stop,
                                                    &delete_command, NULL },
};
