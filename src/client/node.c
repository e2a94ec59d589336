/* berth node, and berth reserve. */
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system.h"
#include "client/commands.h"

static const struct cli_option invite_options[] = {
    { "access",
      .help =
          "Trust the machine to say who is logged in there, so that they can use berth from it" },
    { "lifetime", 0, "DURATION", "How long the line is good for; a day if not given" },
    CLI_JSON,
    { 0 },
};

static int run_invite(const struct cli_args *args, struct error *err)
{
    int64_t lifetime_s = DAY_S;
    TRY(cli_duration(args, "lifetime", &lifetime_s, err));
    AUTO(free)
    char *body = xasprintf("{\"access\":%s,\"lifetime_s\":%" PRId64 "}",
                           cli_flag(args, "access") ? "true" : "false", lifetime_s);
    AUTO(json) json_t *invitation = NULL;
    TRY(call_once(&(struct api_call){ "POST", "/invitations", body }, &invitation, err));
    if (cli_flag(args, "json")) {
        print_json(invitation);
        return 0;
    }
    if (isatty(STDOUT_FILENO))
        cli_note(
            "run this on the new machine, as root if it is to run everyone's jobs; it works once");
    const char *url = json_get_string(invitation, "url") ?: "",
               *quote = strchr(url, '[') ? "'" : "";
    cli_say("berth-node join %s%s/join/%s%s", quote, url, json_get_string(invitation, "secret"),
            quote);
    return 0;
}

static int call_for_nodes(const struct cli_args *args, const char *method, const char *action,
                          const char *query, const char *body, struct error *err)
{
    AUTO(buf) struct buf nodes = { 0 };
    strv_join(&nodes, &(struct strv){ args->words.items, args->words.count }, ",");
    AUTO(free)
    char *base = api_path("nodes", buf_text(&nodes), action),
         *path = xasprintf("%s%s", base, query);
    return call_once(&(struct api_call){ method, path, body }, NULL, err);
}

static int run_drain(const struct cli_args *args, struct error *err)
{
    AUTO(buf) struct buf body = { 0 };
    json_open(&body, NULL, '{');
    json_put_text(&body, "reason", cli_text(args, "reason"));
    json_close(&body, '}');
    return call_for_nodes(args, "POST", "drain", "", body.data, err);
}

static int run_resume(const struct cli_args *args, struct error *err)
{
    return call_for_nodes(args, "POST", "resume", "", NULL, err);
}

static int run_remove(const struct cli_args *args, struct error *err)
{
    return call_for_nodes(args, "DELETE", NULL, cli_flag(args, "force") ? "?force" : "", NULL, err);
}

static const struct cli_option reason_options[] = {
    { "reason", 0, "TEXT", "Shown to everyone who waits for them" }, { 0 }
};
static const struct cli_option force_options[] = {
    { "force", .help = "Even if jobs run there, which are then lost" }, { 0 }
};

static const struct command invite = {
    "invite",
    "Print the line that joins another machine",
    .details = "The line holds the controller's addresses, a secret that works once, and the hash "
               "of its key.",
    .examples = "ssh root@gpu02 \"$(berth node invite)\"",
    .options = { invite_options },
    .run = run_invite,
};
static const struct command drain = {
    "drain",
    "Start no more jobs there; those that run go on",
    "NODES...",
    .examples = "berth node drain 'gpu[01-04]' --reason 'new driver'",
    .options = { reason_options },
    1,
    CLI_ANY,
    .run = run_drain,
};
static const struct command resume = {
    "resume",          "End a drain",
    "NODES...",        .examples = "berth node resume 'gpu[01-04]'",
    .min_words = 1,    .max_words = CLI_ANY,
    .run = run_resume,
};
static const struct command remove_command = {
    "remove",
    "Forget machines, and their keys",
    "NODES...",
    .examples = "berth node remove gpu02",
    .options = { force_options },
    1,
    CLI_ANY,
    .run = run_remove,
};

const struct command node_command = {
    "node",
    "Add, drain or remove machines",
    .examples = "berth node invite",
    .subcommands =
        (const struct command *const[]){ &invite, &drain, &resume, &remove_command, NULL },
};

static const struct cli_option add_options[] = {
    { "nodes", 0, "NODES", "Which; all if not given" },
    { "users", 0, "NAMES", "Whose jobs may run there; nobody's if not given, for maintenance" },
    { "from", 0, "TIME", "When it begins: 18:00, a date, or 2h from now; now if not given" },
    { "until", 0, "TIME", "When it ends" },
    { "for", 0, "DURATION", "How long it lasts, in place of --until" },
    { "reason", 0, "TEXT", "What it is for" },
    { 0 },
};

static int read_period(const struct cli_args *args, struct reservation *reservation,
                       struct error *err)
{
    if (!cli_text(args, "until") == !cli_text(args, "for"))
        return fail(err, -EINVAL, "give either --until or --for");
    int64_t length_s = 0;
    TRY(parse_time(cli_text(args, "from") ?: "now", clock_wall_ms(), +1, &reservation->start_ms,
                   err));
    TRY(cli_duration(args, "for", &length_s, err));
    reservation->end_ms = reservation->start_ms + MIN(length_s, MAX_TIME_LIMIT_S) * 1000;
    return cli_text(args, "for") ? 0
                                 : parse_time(cli_text(args, "until"), reservation->start_ms, +1,
                                              &reservation->end_ms, err);
}

static int run_add(const struct cli_args *args, struct error *err)
{
    AUTO(strv) struct strv users = { 0 };
    strv_split(&users, cli_text(args, "users") ?: "", ", ");
    struct reservation reservation = { args->words.items[0], (char *)cli_text(args, "nodes"),
                                       (char *)cli_text(args, "reason"), users };
    TRY(read_period(args, &reservation, err));
    AUTO(buf) struct buf body = { 0 };
    AUTO(json) json_t *reply = NULL;
    record_put(&body, NULL, &reservation_type, &reservation);
    TRY(call_once(&(struct api_call){ "POST", "/reservations", body.data, .once = true }, &reply,
                  err));
    cli_say("Reserved from %s to %s.", format_moment(reservation.start_ms).text,
            format_moment(reservation.end_ms).text);
    int64_t overlapping = json_get_int(reply, "overlapping_jobs");
    if (overlapping)
        cli_warn("%" PRId64 " running job%s may last into it, and will be left to run", overlapping,
                 plural(overlapping));
    return 0;
}

static int run_list(const struct cli_args *args, struct error *err)
{
    AUTO(json) json_t *reservations = NULL;
    int rc = fetch_list(args, "/reservations", "reservations", &reservations, err);
    if (rc)
        return MIN(rc, 0);
    AUTO(table) struct table table = { "NAME|NODES|FROM|UNTIL|FOR|REASON?" };
    JSON_EACH(each, reservations) {
        AUTO(strv) struct strv users = { 0 };
        AUTO(buf) struct buf names = { 0 };
        json_read_list(json_object_get(each, "users"), &users);
        strv_join(&names, &users, ",");
        table_add_text(&table, json_get_string(each, "name"), PLAIN);
        table_add_text(&table, json_get_string(each, "nodes") ?: "all", PLAIN);
        table_add_text(&table, format_moment(json_get_int(each, "start_ms")).text, PLAIN);
        table_add_text(&table, format_moment(json_get_int(each, "end_ms")).text, PLAIN);
        table_add_text(&table, names.data ?: "maintenance", PLAIN);
        table_add_text(&table, json_get_string(each, "reason"), PLAIN);
    }
    table_print(&table);
    return 0;
}

static int run_end(const struct cli_args *args, struct error *err)
{
    AUTO(free) char *path = api_path("reservations", args->words.items[0], NULL);
    return call_once(&(struct api_call){ "DELETE", path, .once = true }, NULL, err);
}

static const struct command add = {
    "add",
    "Keep nodes for some people, or for maintenance",
    "NAME",
    "Other jobs start there only if their time limit ends before it begins.",
    "berth reserve add class --nodes 'gpu[01-02]' --users alice,bob --from 14:00 --for 3h\n"
    "berth reserve add upgrade --from '2030-01-31 08:00' --until 12:00",
    { add_options },
    1,
    1,
    .run = run_add,
};
static const struct command list = {
    "list",
    "List those that are not over",
    .examples = "berth reserve list",
    .options = { &invite_options[2] },
    .run = run_list,
};
static const struct command end = {
    "remove",       "End one",      "NAME",         .examples = "berth reserve remove class",
    .min_words = 1, .max_words = 1, .run = run_end,
};

const struct command reserve_command = {
    "reserve",
    "Reserve nodes for a time",
    .examples = "berth reserve add upgrade --from 18:00 --for 2h",
    .subcommands = (const struct command *const[]){ &add, &list, &end, NULL },
};

/* The checks are the node's own, with libraries that this program does without. */
static int run_doctor(const struct cli_args *args, struct error *err)
{
    AUTO(free) char *node = system_installed_path("bin/berth-node");
    execl(node, node, "doctor", cli_flag(args, "json") ? "--json" : NULL, NULL);
    return fail_errno(err, "cannot run %s", node);
}

static const struct cli_option doctor_options[] = {
    { "json", .help = "Print the findings as JSON" }, { 0 }
};

const struct command doctor_command = {
    "doctor",
    "Check this machine as a node, and say how to mend what is wrong",
    .details = "It looks at cgroups, GPUs, container runtimes, accounts, the clock and the disk. "
               "Run it as the user who runs the node.",
    .examples = "sudo berth doctor",
    .options = { doctor_options },
    .run = run_doctor,
};
