/* berth config. */
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/config_edit.h"
#include "client/commands.h"
#include "model/config_people.h"

static int read_text(struct config_file *file, const char *path, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    TRY(file_read_text(path, MAX_CONFIG_BYTES, &text, err));
    /* That is what a command that failed leaves in a pipe. */
    if (!buf_text(&text)[strspn(buf_text(&text), " \t\n")]) {
        error_set(err, "%s is empty", str_equal(path, "-") ? "the input" : path);
        return fail_hint(err, -EINVAL,
                         "to have no configuration, give one that holds only a comment");
    }
    file->source = xstrdup(path);
    file->text = buf_take(&text);
    return config_parse(file->text, path, &file->config, err);
}

int config_file_read(struct config_file *file, const char *path, struct error *err)
{
    AUTO(free) char *folder = path_parent(path);
    TRY(read_text(file, path, err));
    return config_file_read_hook(file, folder, err);
}

static const struct cli_option show_options[] = {
    { "revision", 0, "N", "An earlier one" },
    CLI_JSON,
    { 0 },
};

static int run_show(const struct cli_args *args, struct error *err)
{
    int64_t number = 0;
    TRY(cli_int(args, "revision", 1, INT32_MAX, &number, err));
    AUTO(free) char *path =
        number ? xasprintf("/config/history?limit=1&from=%" PRId64, number) : xstrdup("/config");
    AUTO(json) json_t *reply = NULL;
    TRY(call_api(&(struct api_call){ "GET", path }, &reply, err));
    const json_t *revision =
        number ? json_array_get(json_object_get(reply, "revisions"), 0) : reply;
    if (number && json_get_int(revision, "revision") != number)
        return fail(err, -ENOENT, "there is no revision %" PRId64, number);
    AUTO(free) char *text = json_dup_text(revision, "text");
    if (cli_flag(args, "json"))
        print_json(revision);
    else
        fputs(text && *text ? text
                            : "# No configuration: every node is in one queue, with no limits.\n",
              stdout);
    return 0;
}

/* Only warnings: she may have an account of berth's own, or get a Unix one later. */
static void check_people(const struct config_file *file)
{
    AUTO(strv) struct strv users = { 0 }, groups = { 0 };
    config_list_people(file->config, &users, &groups);
    VEC_EACH(user, &users)
        if (!getpwnam(*user))
            cli_warn("%s names the user '%s', who has no Unix account on this machine",
                     file->source, *user);
    VEC_EACH(group, &groups)
        if (!getgrnam(*group))
            cli_warn("%s names the group '%s', which this machine does not have", file->source,
                     *group);
}

static void print_notes(const json_t *reply)
{
    JSON_EACH(warning, json_object_get(reply, "warnings"))
        cli_warn("%s", json_string_value(warning) ?: "");
    JSON_EACH(note, json_object_get(reply, "notes"))
        cli_note("%s", json_string_value(note) ?: "");
}

/* Returns how many there are. */
static size_t print_harms(const json_t *reply)
{
    JSON_EACH(harm, json_object_get(reply, "harms"))
        cli_warn("%s", json_string_value(harm) ?: "");
    return json_array_size(json_object_get(reply, "harms"));
}

static int run_check(const struct cli_args *args, struct error *err)
{
    AUTO(config_file) struct config_file file = { 0 };
    AUTO(api) struct api api = API_CLOSED;
    AUTO(json) json_t *reply = NULL;
    TRY(config_file_read(&file, args->words.items[0], err));
    int rc = api_discover(&api, err);
    if (rc == 0)
        rc = config_file_send(&file, &api, NONE, CONFIG_CHECK, &reply, err);
    if (rc == -EINVAL || rc == -E2BIG)
        return rc;
    if (rc < 0 && file.hook)
        cli_warn("the submit hook was not checked, which takes an admin and a running controller");
    else if (rc < 0 && api.reached)
        cli_warn("it was not checked against the running cluster: %s", err->message);
    check_people(&file);
    VEC_EACH(group, &file.config->groups)
        if (rc < 0 && !getgrnam(group->name))
            cli_warn("%s:%d names the group '%s', which this machine does not have", file.source,
                     group->line, group->name);
    print_notes(reply);
    const char *name = str_equal(file.source, "-") ? "It" : file.source;
    if (print_harms(reply)) {
        error_set(err, "the file is valid, but it would do harm to the running cluster");
        return fail_hint(err, -EBUSY, "mend it, or use `berth config apply --force`");
    }
    cli_say("%s is valid.", name);
    return 0;
}

/* At a terminal, the admin is shown any harm, and asked. */
static int confirm(const struct config_file *file, struct api *api, int64_t base,
                   enum config_intent *intent, struct error *err)
{
    AUTO(json) json_t *reply = NULL;
    TRY(config_file_send(file, api, base, CONFIG_CHECK, &reply, err));
    if (!print_harms(reply))
        return 0;
    wire_close(&api->wire);
    fputs("Apply it anyway? [y/N] ", stderr);
    char answer[16];
    if (!fgets(answer, sizeof answer, stdin) || !strchr("yY", answer[0]))
        return fail(err, -ECANCELED, "nothing is changed");
    *intent = CONFIG_FORCE;
    return 0;
}

static int apply(const struct config_file *file, struct api *api, int64_t base, bool force,
                 struct error *err)
{
    enum config_intent intent = force ? CONFIG_FORCE : CONFIG_APPLY;
    if (!force && isatty(STDIN_FILENO) && isatty(STDERR_FILENO))
        TRY(confirm(file, api, base, &intent, err));
    AUTO(json) json_t *reply = NULL;
    TRY(config_file_send(file, api, base, intent, &reply, err));
    print_notes(reply);
    if (force)
        print_harms(reply);
    cli_say("Revision %" PRId64 " is in force.", json_get_int(reply, "revision"));
    return 0;
}

static int run_apply(const struct cli_args *args, struct error *err)
{
    AUTO(config_file) struct config_file file = { 0 };
    AUTO(api) struct api api = API_CLOSED;
    TRY(config_file_read(&file, args->words.items[0], err));
    TRY(api_discover(&api, err));
    return apply(&file, &api, NONE, cli_flag(args, "force"), err);
}

struct editing {
    struct api *api;
    const json_t *current;
    bool force;
};

static int apply_edited(void *context, const char *path, struct error *err)
{
    const struct editing *editing = context;
    struct api *api = editing->api;
    const json_t *current = editing->current;
    AUTO(config_file) struct config_file file = { 0 };
    AUTO(free) char *before = json_dup_text(current, "text");
    TRY(read_text(&file, path, err));
    /* A hook that is named as before stays as it was stored: its file may be on another machine. */
    AUTO(config) struct config *earlier = NULL;
    TRY(config_parse(before ?: "", "the configuration", &earlier, err));
    if (config_names_same_hook(earlier, file.config))
        file.hook = json_dup_text(current, "hook");
    if (!file.hook)
        TRY(config_file_read_hook(&file, ".", err));
    wire_close(&api->wire);
    return apply(&file, api, json_get_int(current, "revision"), editing->force, err);
}

static int run_edit(const struct cli_args *args, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(json) json_t *current = NULL;
    TRY(api_discover(&api, err));
    TRY(config_check_admin(&api, err));
    TRY(api_get(&api, "/config", &current, err));
    AUTO(free) char *text = json_dup_text(current, "text");
    struct editing editing = { &api, current, cli_flag(args, "force") };
    return editor_run(text, apply_edited, &editing, err);
}

/* What `set` or `unset` was given. */
struct key_change {
    struct config_place place;
    const char *key, *value;
    bool may_add;
};

/* Reads "KIND [NAME]". `*next` is the position of the word that follows. */
static int read_place(const struct cli_args *args, struct config_place *place, size_t *next,
                      struct error *err)
{
    TRY(config_parse_kind(args->words.items[0], &place->kind, err));
    *next = place->kind == SECTION_CLUSTER ? 1 : 2;
    place->name = place->kind == SECTION_CLUSTER ? "" : args->words.items[1];
    if (place->kind != SECTION_CLUSTER && !place->name[strspn(place->name, ", \t")])
        return fail(err, -EINVAL, "the name of the %s is empty", args->words.items[0]);
    return 0;
}

static int check_section(const struct config_edit *edit, const struct key_change *change,
                         const char *name, struct error *err)
{
    enum section_kind kind = change->place.kind;
    if (config_edit_has(edit, (struct config_place){ kind, name }))
        return 0;
    struct suggestion meant = { .word = name };
    HASH_EACH(section, edit->before->config->sections[kind])
        suggest(&meant, section->name);
    error_set(err, "the configuration has no [%s %.80s]", config_section_name(kind), name);
    if (!change->value)
        return fail_suggest(err, -ENOENT, "", &meant);
    if (meant.best)
        return fail_hint(err, -ENOENT, "did you mean '%s'? To make a new one, give --add",
                         meant.best);
    return fail_hint(err, -ENOENT, "to make it, give --add");
}

static int edit_key(struct config_edit *edit, void *context, struct error *err)
{
    const struct key_change *change = context;
    if (!change->may_add && change->place.kind != SECTION_CLUSTER) {
        AUTO(strv) struct strv names = { 0 };
        TRY(config_expand_names(change->place.kind, change->place.name, &names, err));
        VEC_EACH(name, &names)
            TRY(check_section(edit, change, *name, err));
    }
    if (change->key)
        config_edit_set(edit, change->place, change->key, change->value);
    else
        config_edit_remove(edit, change->place);
    return 0;
}

static int confirm_change(struct config_change *change, struct api *api,
                          const struct config_file *after, struct error *err)
{
    enum config_intent intent = CONFIG_APPLY;
    TRY(confirm(after, api, change->revision, &intent, err));
    change->force = intent == CONFIG_FORCE;
    return 0;
}

static int change_key(const struct cli_args *args, struct key_change *wanted, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(config_change) struct config_change change = { edit_key, wanted,
                                                        .force = cli_flag(args, "force") };
    const struct member *member = NULL;
    if (wanted->key) {
        TRY(config_find_key(wanted->place.kind, wanted->key, &member, err));
        wanted->key = member->name;
    }
    if (!change.force && isatty(STDIN_FILENO) && isatty(STDERR_FILENO))
        change.confirm = confirm_change;
    TRY(api_discover(&api, err));
    TRY(config_change_apply(&change, &api, err));
    VEC_EACH(line, &change.lines)
        cli_say("%s", *line);
    cli_say("%sRevision %" PRId64 " is in force.", change.lines.count ? "" : "It was so already. ",
            change.revision);
    return 0;
}

static int run_set(const struct cli_args *args, struct error *err)
{
    struct key_change change = { 0 };
    size_t next;
    TRY(read_place(args, &change.place, &next, err));
    size_t left = args->words.count - next;
    const char *equals = left ? strchr(args->words.items[next], '=') : NULL;
    if (left != (equals ? 1 : 2)) {
        error_set(err, "it needs a section, one key and its value");
        return fail_hint(err, -EINVAL,
                         "as in `berth config set queue long max_time 7d`; put a value that has "
                         "blanks in quotes");
    }
    const char *word = args->words.items[next];
    AUTO(free) char *key = str_lower(xstrndup(word, strcspn(word, "=")));
    /* Users and nodes exist without a section. */
    change.may_add = cli_flag(args, "add") || change.place.kind == SECTION_USER ||
                     change.place.kind == SECTION_NODE;
    change.key = str_trim(key);
    change.value = equals ? equals + 1 : args->words.items[next + 1];
    return change_key(args, &change, err);
}

static int run_unset(const struct cli_args *args, struct error *err)
{
    struct key_change change = { 0 };
    size_t next;
    TRY(read_place(args, &change.place, &next, err));
    bool is_whole = cli_flag(args, "section");
    if (args->words.count != next + !is_whole) {
        error_set(err, "it needs a section, and either one key or --section");
        return fail_hint(err, -EINVAL, "as in `berth config unset queue long max_time`");
    }
    AUTO(free) char *key = is_whole ? NULL : str_lower(xstrdup(args->words.items[next]));
    change.key = key;
    return change_key(args, &change, err);
}

static int fetch_history(json_t *revisions, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    TRY(api_discover(&api, err));
    for (int64_t from = INT32_MAX; from > 0;) {
        AUTO(free) char *path = xasprintf("/config/history?from=%" PRId64, from);
        AUTO(json) json_t *page = NULL;
        TRY(api_get(&api, path, &page, err));
        json_array_extend(revisions, json_object_get(page, "revisions"));
        from = json_get_int(page, "next");
    }
    return 0;
}

static int run_history(const struct cli_args *args, struct error *err)
{
    AUTO(json) json_t *revisions = json_array();
    TRY(fetch_history(revisions, err));
    if (cli_flag(args, "json")) {
        print_json(revisions);
        return 0;
    }
    AUTO(table) struct table table = { ">REVISION|APPLIED|BY" };
    JSON_EACH(revision, revisions) {
        table_add(&table, "%" PRId64, json_get_int(revision, "revision"));
        table_add_text(&table, format_moment(json_get_int(revision, "applied_ms")).text, PLAIN);
        table_add_text(&table, json_get_string(revision, "user"), PLAIN);
    }
    table_print(&table);
    return 0;
}

static const struct cli_option apply_options[] = {
    { "force", .help = "Go ahead even if it would do harm, such as strand waiting jobs" },
    { 0 },
};

static const struct command show = {
    .name = "show",
    .summary = "Print the configuration in force",
    .examples = "berth config show >lab.conf",
    .options = { show_options },
    .run = run_show,
};
static const struct command check = {
    .name = "check",
    .summary = "Check a file against the running cluster, and change nothing",
    .usage = "FILE",
    .examples = "berth config check lab.conf",
    .min_words = 1,
    .max_words = 1,
    .run = run_check,
};
static const struct command apply_command = {
    .name = "apply",
    .summary = "Put a file in force",
    .usage = "FILE",
    .details = "Jobs that are running are left as they are. Those that wait in a queue which is "
               "removed move to another.",
    .examples =
        "berth config apply lab.conf\nberth config show --revision 3 | berth config apply -",
    .min_words = 1,
    .max_words = 1,
    .options = { apply_options },
    .makes_changes = true,
    .run = run_apply,
};
static const struct command edit = {
    .name = "edit",
    .summary = "Change it in your editor",
    .examples = "EDITOR=nano berth config edit",
    .options = { apply_options },
    .makes_changes = true,
    .run = run_edit,
};
static const struct cli_option set_options[] = {
    { "add", .help = "Make the section if there is none" },
    { 0 },
};
static const struct command set = {
    .name = "set",
    .summary = "Change one key, and keep the comments",
    .usage = "KIND [NAME] KEY VALUE",
    .details = "KIND and NAME are as in a section's heading. A section that is missing takes "
               "--add, unless it is a user's or a node's.",
    .examples = "berth config set cluster max_gpus_per_user 2\n"
                "berth config set --add account vision users ana,bob\n"
                "berth config set node 'gpu[01-04]' features nvlink",
    .min_words = 2,
    .max_words = CLI_ANY,
    .options = { set_options, apply_options },
    .makes_changes = true,
    .run = run_set,
};
static const struct cli_option unset_options[] = {
    { "section", .help = "Remove the whole section" },
    { 0 },
};
static const struct command unset = {
    .name = "unset",
    .summary = "Remove one key, or a section",
    .usage = "KIND [NAME] KEY",
    .examples = "berth config unset queue long max_time\nberth config unset --section user alice",
    .min_words = 2,
    .max_words = 3,
    .options = { unset_options, apply_options },
    .makes_changes = true,
    .run = run_unset,
};
static const struct command history = {
    .name = "history",
    .summary = "List its revisions",
    .examples = "berth config history",
    .options = { json_options },
    .run = run_history,
};

const struct command config_command = {
    .name = "config",
    .summary = "Show or change the cluster's configuration",
    .examples = "berth config show\nberth config edit",
    .subcommands =
        (const struct command *const[]){ &show, &check, &apply_command, &edit, &set, &unset,
                                         &history, &certificate_command, &logo_command, NULL },
};
