/* sacctmgr. Accounts, users and QOS are sections of berth's configuration, so each change is one
 * revision of that. */
#include "dialect/slurm/admin/sacctmgr.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "dialect/slurm/admin/dump.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/reports/show.h"
#include "dialect/slurm/ruled.h"

static const struct cli_option options[] = {
    { "associations", 's', NULL, "With users or accounts: a line for each association" },
    { "immediate", 'i', NULL, "Make a change without asking" },
    { "quiet", 'Q', NULL, "Do not list what has changed" },
    { "readonly", 'r', NULL, "Refuse to change anything" },
    { "verbose", 'v' },
    { 0 },
};

struct verb {
    const char *name;
    int (*run)(struct sacctmgr *self, const struct verb *verb, struct error *err);
    int (*edit)(const struct sacctmgr *self, struct site *site, struct error *err);
    const char *if_unchanged; /* Slurm's words, which scripts look for */
};

static void sacctmgr_cleanup(struct sacctmgr *self)
{
    free(self->names);
    free(self->users);
    free(self->accounts);
    free(self->clusters);
    free(self->partitions);
    free(self->format);
    setting_list_cleanup(&self->settings);
}

static bool begins(const char *name, const char *word)
{
    return *word && strncasecmp(name, word, strlen(word)) == 0;
}

static int read_entity(struct sacctmgr *self, struct error *err)
{
    static const char *const entities[] = {
        [KIND_ASSOCIATION] = "associations", [KIND_ACCOUNT] = "accounts", [KIND_USER] = "users",
        [KIND_CLUSTER] = "clusters",         [KIND_QOS] = "qos",
    };
    const char *word = self->args->words.count > 1 ? self->args->words.items[1] : "";
    for (self->kind = 0; self->kind < COUNT_OF(entities); self->kind++)
        if (begins(entities[self->kind], word))
            return 0;
    return fail(err, -EINVAL,
                "berth has associations, accounts, users, clusters and qos, but not '%.80s'", word);
}

static void add_to_list(char **list, const char *more)
{
    AUTO(free) char *before = *list;
    *list = xasprintf("%s%s%s", before ?: "", before ? "," : "", more);
}

/* The list that a setting adds to, if it is a condition. */
static char **condition_for(struct sacctmgr *self, const char *key)
{
    if (begins("names", key))
        return &self->names;
    if (begins("users", key))
        return self->kind == KIND_USER ? &self->names : &self->users;
    if (begins("accounts", key) || str_equal_nocase(key, "acct"))
        return self->kind == KIND_ACCOUNT ? &self->names : &self->accounts;
    if (begins("clusters", key))
        return self->kind == KIND_CLUSTER ? &self->names : &self->clusters;
    if (self->kind == KIND_QOS && str_equal_nocase(key, "qos"))
        return &self->names;
    if (self->kind != KIND_ACCOUNT && begins("partitions", key))
        return &self->partitions;
    return begins("format", key) ? &self->format : NULL;
}

/* They ask for what berth does not have, or leave out what it does not show. */
static const char idle_words[] = "WithCoord,WithCoordinators,WithDeleted,WithFed,WithRawQOS,"
                                 "WithRawQOSLevel,WOLimits,WOPInfo,WOPLimits";

/* Where `takes_settings` is set from the start, they need no `set` before them. */
static int read_words(struct sacctmgr *self, bool takes_settings, struct error *err)
{
    bool is_after_set = false;
    for (size_t at = 2; at < self->args->words.count; at++) {
        const char *word = self->args->words.items[at], *equals = strchr(word, '=');
        AUTO(free) char *key = xstrndup(word, strcspn(word, "="));
        char **condition = equals && !is_after_set ? condition_for(self, key) : NULL;
        if (condition)
            add_to_list(condition, equals + 1);
        else if (equals && !is_after_set && !takes_settings)
            return fail(err, -EINVAL, "Unknown condition: %.80s", word);
        else if (slurm_list_has("set,where", word))
            is_after_set = str_equal_nocase(word, "set");
        else if (equals || is_after_set)
            TRY(settings_add(&self->settings, word, NULL, err));
        else if (strlen(word) > 4 && begins("withassociations", word))
            self->associations = true;
        else if (str_equal_nocase(word, "tree"))
            self->tree = true;
        else if (!slurm_list_has(idle_words, word))
            add_to_list(&self->names, word);
    }
    return 0;
}

static int run_list(struct sacctmgr *self, const struct verb *verb, struct error *err)
{
    const char *word = self->args->words.count > 1 ? self->args->words.items[1] : "";
    bool is_fixed = begins("tres", word) || begins("wckeys", word);
    if (!is_fixed)
        TRY(read_entity(self, err));
    TRY(read_words(self, false, err));
    if (is_fixed)
        return sacctmgr_list_fixed(self, begins("tres", word), err);
    self->associations |= cli_flag(self->args, "associations") || self->kind == KIND_ASSOCIATION;
    return sacctmgr_list(self, err);
}

struct request_to_change {
    const struct sacctmgr *self;
    const struct verb *verb;
    const dump *lines; /* for `load` */
    struct strv notes;
};

static int edit_site(struct config_edit *edit, void *context, struct error *err)
{
    struct request_to_change *request = context;
    AUTO(site) struct site site = site_of(edit, request->lines);
    if (request->lines)
        TRY(dump_load_changes(request->lines, &site, err));
    else
        TRY(request->verb->edit(request->self, &site, err));
    strv_cleanup(&request->notes);
    site_list_notes(&site, &request->notes);
    return 0;
}

static void print_change(const struct config_change *change)
{
    const struct request_to_change *request = change->context;
    if (!cli_flag(request->self->args, "quiet"))
        VEC_EACH(line, &change->lines)
            cli_say(" %s", *line);
    fflush(stdout);
    VEC_EACH(note, &request->notes)
        cli_warn("%s", *note);
}

static int ask(struct config_change *change, struct api *api, const struct config_file *after,
               struct error *err)
{
    print_change(change);
    wire_close(&api->wire);
    fputs("Would you like to commit changes? (N/y): ", stderr);
    char answer[16];
    if (fgets(answer, sizeof answer, stdin) && strchr("yY", answer[0]))
        return 0;
    error_set(err, "nothing is changed");
    return fail_hint(err, -ECANCELED, "in a script, give --immediate");
}

static int change_site(struct sacctmgr *self, const struct verb *verb, const dump *lines,
                       struct error *err)
{
    if (cli_flag(self->args, "readonly"))
        return fail(err, -EPERM, "--readonly allows no change");
    struct request_to_change request = { self, verb, lines };
    AUTO(config_change) struct config_change change = { edit_site, &request,
                                                        cli_flag(self->args, "immediate") ? NULL
                                                                                          : ask };
    TRY(slurm_connect(self->api, self->clusters, NULL, err));
    int rc = config_change_apply(&change, self->api, err);
    if (rc == 0 && (!change.confirm || !change.lines.count))
        print_change(&change);
    strv_cleanup(&request.notes);
    TRY(rc);
    if (change.lines.count)
        return 0;
    cli_say(" %s", verb->if_unchanged);
    /* Setting what is set already is no failure. */
    return verb->edit == sacctmgr_add || verb->edit == sacctmgr_delete;
}

static int run_change(struct sacctmgr *self, const struct verb *verb, struct error *err)
{
    TRY(read_entity(self, err));
    TRY(read_words(self, verb->edit == sacctmgr_add, err));
    return change_site(self, verb, NULL, err);
}

/* Reads the word or two after `dump` or `load`. The file is `file=FILE`, or the last bare word. */
static int read_file_words(const struct cli_args *args, const char **cluster, const char **path,
                           struct error *err)
{
    for (size_t at = 1; at < args->words.count; at++) {
        const char *word = args->words.items[at], *equals = strchr(word, '=');
        if (equals && strncasecmp(word, "file=", 5) == 0)
            *path = equals + 1;
        else if (cluster && (equals ? strncasecmp(word, "cluster=", 8) == 0 : !*cluster))
            *cluster = equals ? equals + 1 : word;
        else if (!equals && !*path && !str_equal_nocase(word, "clean"))
            *path = word;
        else
            return fail(err, -EINVAL, "berth's sacctmgr does not take '%.80s' here", word);
    }
    return 0;
}

static int run_load(struct sacctmgr *self, const struct verb *verb, struct error *err)
{
    AUTO(dump) dump lines = { 0 };
    const char *path = NULL;
    TRY(read_file_words(self->args, NULL, &path, err));
    if (!path)
        return fail(err, -EINVAL, "it needs a file, as in `sacctmgr load lab.cfg`");
    TRY(dump_read(&lines, path, NULL, err));
    return change_site(self, verb, &lines, err);
}

static int run_dump(struct sacctmgr *self, const struct verb *verb, struct error *err)
{
    AUTO(associations) struct associations all = { 0 };
    AUTO(buf) struct buf text = { 0 };
    const char *cluster = NULL, *path = NULL;
    TRY(read_file_words(self->args, &cluster, &path, err));
    TRY(slurm_connect(self->api, cluster, NULL, err));
    AUTO(config_file) struct config_file file = { 0 };
    TRY(config_file_fetch(&file, self->api, &(int64_t){ 0 }, err));
    TRY(associations_of_config(&all, file.text, err));
    dump_write(&text, &all);
    AUTO(free) char *name =
        path ? xstrdup(path) : xasprintf("%s.cfg", all.file.config->cluster.name);
    if (!path)
        cli_note("No filename given, using ./%s.", name);
    AUTO(fd) int fd = str_equal(name, "-")
                          ? dup(STDOUT_FILENO)
                          : open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0 || fd_write_all(fd, text.data, text.length) < 0)
        return fail_errno(err, "cannot write %.300s", name);
    return 0;
}

static int run_ping(struct sacctmgr *self, const struct verb *verb, struct error *err)
{
    TRY(api_discover(self->api, err));
    return slurm_ping(self->args, self->api, "slurmdbd", err);
}

/* A word means the first verb that it begins. */
static const struct verb verbs[] = {
    { "list", run_list },
    { "show", run_list },
    { "add", run_change, sacctmgr_add, "Nothing new added." },
    { "create", run_change, sacctmgr_add, "Nothing new added." },
    { "modify", run_change, sacctmgr_modify, "Nothing modified" },
    { "update", run_change, sacctmgr_modify, "Nothing modified" },
    { "dump", run_dump },
    { "delete", run_change, sacctmgr_delete, "Nothing deleted" },
    { "remove", run_change, sacctmgr_delete, "Nothing deleted" },
    { "load", run_load, NULL, "Nothing new added." },
    { "ping", run_ping },
};

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(sacctmgr) struct sacctmgr self = { args, &api };
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (begins(verbs[i].name, args->words.items[0]))
            return verbs[i].run(&self, &verbs[i], err);
    error_set(err, "berth's sacctmgr has no command '%.80s'", args->words.items[0]);
    return fail_hint(err, -EINVAL, "it has list, add, modify, delete, dump, load and ping");
}

const struct command sacctmgr_command = {
    .name = "sacctmgr",
    .summary = "List and change berth's accounts, users and service levels, in Slurm's words",
    .usage = "list|add|modify|delete account|user|qos [WORD...]",
    .details = "It also lists associations and clusters, and has dump and load. Each change is a "
               "revision in `berth config history`.",
    .examples = "sacctmgr -nP show associations user=$USER format=Account\n"
                "sacctmgr add account vision parent=science GrpTRES=gres/gpu=8\n"
                "sacctmgr add user alice account=vision\n"
                "sacctmgr modify account vision set GrpTRESMins=gres/gpu=30000",
    .options = { options, ruled_options, document_options },
    .min_words = 1,
    .max_words = CLI_ANY,
    SLURM_COMMAND,
    .makes_changes = true,
    .run = run,
};
