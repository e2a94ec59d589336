#include "dialect/slurm/admin/dump.h"

#include <ctype.h>

#include "base/file.h"
#include "base/text.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/faults.h"

static const size_t most_lines = 50000, most_settings = 100;
#define MOST_DUMP_BYTES (16 * MIB)

void dump_cleanup(dump *lines)
{
    VEC_EACH(line, lines) {
        free(line->name);
        free(line->parent);
        free(line->place);
        setting_list_cleanup(&line->settings);
    }
    free(lines->items);
}

struct dump_reader {
    dump *lines;
    char *parent; /* from the latest Parent line */
    bool has_cluster;
    struct strv columns; /* of a listing */
};

static void dump_reader_cleanup(struct dump_reader *reader)
{
    free(reader->parent);
    strv_cleanup(&reader->columns);
}

/* Whether a setting begins here. A colon elsewhere is part of a value, as in gres/gpu:a100=2. */
static bool starts_setting(const char *text, const char *colon)
{
    const char *word = colon;
    while (word > text && !strchr(",=:", word[-1]))
        word--;
    return strncasecmp(word, "gres/", 5) != 0 && !isdigit((unsigned char)colon[1]);
}

static int split_fields(const char *text, struct strv *fields, struct error *err)
{
    const char *start = text;
    char quote = 0;
    for (const char *at = text;; at++) {
        if (!*at && quote)
            return fail(err, -EINVAL, "a quote is never closed");
        /* Slurm escapes nothing, so a quote closes a value only where the value can end. */
        if (quote && *at == quote && (!at[1] || at[1] == ':')) {
            quote = 0;
        } else if (!quote && *at && strchr("'\"", *at) && (at == start || at[-1] == '=')) {
            quote = *at;
        } else if (!quote && (!*at || (*at == ':' && starts_setting(start, at)))) {
            if (fields->count > most_settings)
                return fail(err, -E2BIG, "a line can have %zu settings", most_settings);
            strv_adopt(fields, xstrndup(start, at - start));
            start = at + 1;
        }
        if (!*at)
            return 0;
    }
}

static struct dump_line *add_line(struct dump_reader *reader, enum section_kind kind,
                                  const char *name, const char *place)
{
    struct dump_line line = { kind, xstrdup(name), xstrdup(reader->parent ?: ROOT_ACCOUNT),
                              xstrdup(place) };
    if (kind != SECTION_USER)
        str_lower(line.name);
    VEC_PUSH(reader->lines, line);
    return &reader->lines->items[reader->lines->count - 1];
}

/* "Account - 'vision':Fairshare=3:QOS='+long'" */
static int read_dump_line(struct dump_reader *reader, char *text, const char *place,
                          struct error *err)
{
    AUTO(strv) struct strv fields = { 0 };
    char *dash = strchr(text, '-');
    if (dash)
        *dash = '\0';
    const char *noun = str_trim(text);
    if (!dash || !slurm_list_has("Cluster,Machine,Parent,Account,Project,User,QOS", noun)) {
        error_set(err, "it is not a line about a Cluster, Parent, Account, User or QOS");
        return fail_hint(err, -EINVAL,
                         "give the file that `sacctmgr dump CLUSTER file=FILE` writes, or what "
                         "`sacctmgr -P show qos` prints");
    }
    TRY(split_fields(str_trim(dash + 1), &fields, err));
    char *name = fields.items[0];
    if (*name && strchr("'\"", *name))
        (++name)[strlen(fields.items[0]) - 2] = '\0';
    if (str_equal_nocase(noun, "Parent")) {
        str_set(&reader->parent, str_lower(name));
        return 0;
    }
    bool is_cluster = slurm_list_has("Cluster,Machine", noun);
    if (is_cluster && reader->has_cluster)
        return fail(err, -EINVAL, "a file can describe only one cluster");
    reader->has_cluster = reader->has_cluster || is_cluster;
    enum section_kind kind = str_equal_nocase(noun, "User") ? SECTION_USER : SECTION_ACCOUNT;
    struct dump_line *line = add_line(reader, str_equal_nocase(noun, "QOS") ? SECTION_QOS : kind,
                                      is_cluster ? ROOT_ACCOUNT : name, place);
    for (size_t i = 1; i < fields.count; i++)
        if (*str_trim(fields.items[i]))
            TRY(settings_add(&line->settings, str_trim(fields.items[i]), place, err));
    return 0;
}

static int read_listed_level(struct dump_reader *reader, char *text, const char *place,
                             struct error *err)
{
    struct dump_line *line = add_line(reader, SECTION_QOS, strsep(&text, "|"), place);
    for (size_t i = 1; i < reader->columns.count; i++) {
        const char *value = strsep(&text, "|");
        if (!value)
            return fail(err, -EINVAL, "it has fewer columns than the heading");
        if (*value)
            VEC_PUSH(&line->settings, (struct setting){ xstrdup(reader->columns.items[i]),
                                                        xstrdup(value), xstrdup(place) });
    }
    return text && *text ? fail(err, -EINVAL, "it has more columns than the heading") : 0;
}

static int read_line(struct dump_reader *reader, char *text, const char *place, struct error *err)
{
    if (reader->lines->count >= most_lines)
        return fail(err, -E2BIG, "there can be %zu accounts, users and QOS", most_lines);
    if (strncasecmp(text, "Name|", 5) == 0) {
        strv_cleanup(&reader->columns);
        strv_split(&reader->columns, text, "|");
        return reader->columns.count > most_settings
                   ? fail(err, -E2BIG, "a line can have %zu settings", most_settings)
                   : 0;
    }
    if (reader->columns.count && strchr(text, '|'))
        return read_listed_level(reader, text, place, err);
    return read_dump_line(reader, text, place, err);
}

static int read_text(dump *lines, char *text, const char *path, struct strv *faults,
                     struct error *err)
{
    AUTO(dump_reader) struct dump_reader reader = { lines };
    size_t before = lines->count;
    int number = 1;
    for (char *rest = text, *line; rest && (line = text_next_line(&rest)); number++) {
        AUTO(free) char *place = xasprintf("%s:%d", path_name(path), number);
        text_soften_spaces(line);
        line = str_trim(line);
        int rc = *line && *line != '#' ? read_line(&reader, line, place, err) : 0;
        if (rc < 0)
            error_prefix(err, "%s", place);
        /* A file whose first line makes no sense is of another kind. */
        TRY(faults_add(lines->count > before ? faults : NULL, rc, err));
    }
    return lines->count > before ? 0 : fail(err, -EINVAL, "%s has no account, user or QOS", path);
}

int dump_read(dump *lines, const char *path, struct strv *faults, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    TRY(file_read_text(path, MOST_DUMP_BYTES, &text, err));
    return read_text(lines, text.data, path, faults, err);
}

/* A fact is one of a line's settings or, with NULL, that there is such a line. */
static char *fact_of(const struct dump_line *line, const struct setting *setting)
{
    return xasprintf("%d %s %s %s=%s", line->kind, line->kind == SECTION_QOS ? "" : line->parent,
                     line->name, setting ? setting->key : "", setting ? setting->value : "");
}

static bool is_known(const json_t *known, const struct dump_line *line,
                     const struct setting *setting)
{
    AUTO(free) char *fact = fact_of(line, setting);
    return json_object_get(known, fact) != NULL;
}

static void set_known(json_t *known, const struct dump_line *line, const struct setting *setting,
                      bool is_so)
{
    AUTO(free) char *fact = fact_of(line, setting);
    if (is_so)
        json_object_set_nocheck(known, fact, json_true());
    else
        json_object_del(known, fact);
}

static int add_entity(struct site *site, const struct dump_line *line, struct error *err)
{
    if (line->kind == SECTION_QOS)
        return site_add_level(site, line->name, err);
    if (line->kind == SECTION_USER)
        return site_add_member(site, line->name, line->parent, err);
    int is_new = site_add_account(site, line->name, line->parent, err);
    if (is_new || str_equal(line->name, ROOT_ACCOUNT))
        return is_new;
    return site_set_parent(site, line->name, line->parent, err);
}

static char *tally_key(const struct dump_line *line, const struct setting *setting)
{
    return setting ? xasprintf("%s %s=%s", line->name, setting->key, setting->value)
                   : xstrdup(line->name);
}

static void count(json_t *tally, const struct dump_line *line, const struct setting *setting)
{
    AUTO(free) char *key = tally_key(line, setting);
    json_object_set_new_nocheck(tally, key, json_integer(json_get_int(tally, key) + 1));
}

/* Whether each of the user's lines has the setting. */
static bool is_on_all_lines(const json_t *tally, const struct dump_line *line,
                            const struct setting *setting)
{
    AUTO(free) char *key = tally_key(line, setting);
    return json_get_int(tally, key) == json_get_int(tally, line->name);
}

/* For a user, Slurm has two limits where berth has one, and the tighter counts. */
static bool is_outdone(const struct dump_line *line, const struct setting *setting)
{
    static const char *const pairs[][2] = { { "GrpJobs", "MaxJobs" },
                                            { "GrpSubmitJobs", "MaxSubmitJobs" } };
    for (size_t i = 0; line->kind == SECTION_USER && i < 2 * COUNT_OF(pairs); i++) {
        const char *other = settings_get(&line->settings, pairs[i / 2][1 - i % 2]);
        if (setting_is(setting, pairs[i / 2][i % 2]) && other && *other != '-' &&
            str_compare_natural(other, setting->value) < 0)
            return true;
    }
    return false;
}

static struct holder holder_of(const struct site *site, const struct dump_line *line,
                               const struct setting *setting, const json_t *tally)
{
    struct holder holder = { { line->kind, line->name } };
    if (line->kind != SECTION_USER)
        return holder;
    const char *partition = settings_get(&line->settings, "Partition");
    /* What counts her jobs together does so in each account apart. */
    bool counts_jobs = slurm_list_has("GrpTRES,GrpTRESMins,GrpJobs,MaxJobs", setting->key);
    if (json_get_int(tally, line->name) > 1 &&
        (counts_jobs || !is_on_all_lines(tally, line, setting))) {
        holder.account = line->parent;
        if (partition &&
            config_edit_has(site->edit, (struct config_place){ SECTION_QUEUE, partition }))
            holder.partition = partition;
    }
    return holder;
}

static int set(struct site *site, struct holder holder, const struct setting *setting,
               struct error *err)
{
    return faults_add(site->faults, site_set(site, holder, setting, err), err);
}

static int load_settings(struct site *site, const struct dump_line *line, const json_t *tally,
                         const json_t *known, struct error *err)
{
    VEC_EACH(setting, &line->settings) {
        if (is_known(known, line, setting))
            continue;
        if (line->kind == SECTION_USER && setting_is(setting, "Partition"))
            site_note(site, setting, "the user may use the account in every queue");
        else if (!setting_is(setting, "Preempt") && !is_outdone(line, setting))
            TRY(set(site, holder_of(site, line, setting, tally), setting, err));
    }
    return 0;
}

/* Lines refer to later ones, so all is added before anything is set. Preemption comes last, since
 * it has to agree with the levels' priorities. */
static int load(const dump *lines, struct site *site, const json_t *known, struct error *err)
{
    AUTO(json) json_t *tally = json_object();
    AUTO(free) bool *is_left_out = xcalloc(lines->count + 1, sizeof *is_left_out);
    VEC_EACH(line, lines) {
        int rc = is_known(known, line, NULL) ? 0 : add_entity(site, line, err);
        is_left_out[line - lines->items] = rc < 0;
        if (rc < 0)
            TRY(faults_add(site->faults, fail_wrap(err, rc, "%s", line->place), err));
        if (rc < 0 || line->kind != SECTION_USER)
            continue;
        count(tally, line, NULL);
        VEC_EACH(setting, &line->settings)
            count(tally, line, setting);
    }
    VEC_EACH(line, lines)
        if (!is_left_out[line - lines->items])
            TRY(load_settings(site, line, tally, known, err));
    VEC_EACH(line, lines) {
        const struct setting *preempt = settings_find(&line->settings, "Preempt");
        if (preempt && !is_left_out[line - lines->items] && !is_known(known, line, preempt))
            TRY(set(site, (struct holder){ { line->kind, line->name } }, preempt, err));
    }
    return 0;
}

int dump_load(const dump *lines, struct site *site, struct error *err)
{
    return load(lines, site, NULL, err);
}

static int learn_site(json_t *known, const struct site *site, struct error *err)
{
    AUTO(associations) struct associations all = { 0 };
    AUTO(buf) struct buf text = { 0 };
    AUTO(dump) dump present = { 0 };
    TRY(associations_of_config(&all, site->edit->before->text, err));
    dump_write(&text, &all);
    TRY(read_text(&present, text.data, "the configuration", NULL, err));
    VEC_EACH(line, &present) {
        set_known(known, line, NULL, true);
        VEC_EACH(setting, &line->settings)
            set_known(known, line, setting, true);
    }
    return 0;
}

int dump_load_changes(const dump *lines, struct site *site, struct error *err)
{
    AUTO(json) json_t *known = json_object();
    TRY(learn_site(known, site, err));
    bool adds_accounts = false, changes_levels = false;
    VEC_EACH(line, lines) {
        const struct setting *levels = settings_find(&line->settings, "QOS");
        adds_accounts |= line->kind == SECTION_ACCOUNT && !is_known(known, line, NULL);
        changes_levels |= levels && !is_known(known, line, levels);
    }
    /* What is so now may follow from what is about to change: levels are inherited, and everyone
     * stands under root until there are accounts. */
    bool had_accounts = site->edit->before->config->sections[SECTION_ACCOUNT] != NULL;
    VEC_EACH(line, lines) {
        const struct setting *levels = settings_find(&line->settings, "QOS");
        if (levels && (adds_accounts || changes_levels))
            set_known(known, line, levels, false);
        if (line->kind == SECTION_USER && adds_accounts && !had_accounts)
            set_known(known, line, NULL, false);
    }
    return load(lines, site, known, err);
}
