#include "dialect/slurm/import.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/values.h"

static void import_cleanup(struct import *self)
{
    free(self->folder);
    conf_cleanup(&self->main);
    conf_cleanup(&self->gres);
    conf_cleanup(&self->cgroup);
    free(self->general.items);
    free(self->of_queues.items);
    buf_cleanup(&self->out);
    strv_cleanup(&self->losses);
    strv_cleanup(&self->needless);
    strv_cleanup(&self->faults);
    free(self->origins.items);
}

void import_put(struct import *self, const char *key, const char *format, ...)
{
    AUTO(buf) struct buf value = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&value, format, args);
    va_end(args);
    const char *quote = strchr(buf_text(&value), '#') ? "\"" : "";
    buf_printf(&self->out, "%s = %s%s%s\n", key, quote, buf_text(&value), quote);
}

void import_cite(struct import *self, const struct setting *setting)
{
    if (setting)
        VEC_PUSH(&self->origins, (struct origin){ self->out.length, setting->place });
}

void import_lose(struct import *self, const struct setting *setting, const char *why)
{
    /* A setting on a DEFAULT line is met again for each line that follows. */
    enum { LOOKED_BACK = 200 };
    AUTO(free) char *text =
        xasprintf("%s: %s=%.200s: %s", setting->place, setting->key, setting->value, why);
    size_t skipped = self->losses.count - MIN(self->losses.count, LOOKED_BACK);
    if (!self->losses.count ||
        !strv_contains(&(struct strv){ self->losses.items + skipped, self->losses.count - skipped },
                       text))
        strv_add(&self->losses, text);
}

/* Any number in these files can end in k. */
static int parse_number(const char *text, int64_t *ret, struct error *err)
{
    const char *rest = text;
    int64_t count;
    if (!scan_digits(&rest, &count) || !str_equal_nocase(rest, "k") || count > UINT32_MAX / 1024)
        return parse_int(text, 0, UINT32_MAX, ret, err);
    *ret = count * 1024;
    return 0;
}

int import_number(const struct setting *setting, int64_t *ret, struct error *err)
{
    int rc = setting ? parse_number(setting->value, ret, err) : 0;
    return rc < 0 ? fail_wrap(err, rc, "%s: %s", setting->place, setting->key) : 0;
}

int rule_convert(const struct rule *rule, const char *text, char **ret, struct error *err)
{
    enum form form = rule->form;
    int64_t number = 0;
    bool is_time = form == AS_TIME || form == AS_TIME_LIMIT;
    if (slurm_list_has("UNLIMITED,INFINITE,-1", text) && (is_time || form == AS_LIMIT))
        return 0;
    if (is_time) {
        TRY(slurm_parse_time_limit(text, &number, err));
        if (!number && form == AS_TIME_LIMIT)
            return fail(err, -EINVAL, "no job fits in no time; write UNLIMITED for no limit");
        *ret = number ? xstrdup(format_duration(number).text) : NULL;
        return 0;
    }
    if (form == AS_TEXT) {
        *ret = xstrdup(*text ? text : NULL);
        return 0;
    }
    TRY(parse_number(text, &number, err));
    if (form == AS_MEGABYTES)
        *ret = xstrdup(slurm_format_size(number * MIB).text);
    else if (form == AS_SECONDS)
        *ret = xstrdup(format_duration(number).text);
    else
        *ret = xasprintf("%" PRId64, number);
    return 0;
}

static int convert(struct import *self, const struct setting *setting, const struct rule *rule,
                   struct error *err)
{
    AUTO(free) char *value = NULL;
    int rc = rule_convert(rule, setting->value, &value, err);
    if (rc < 0)
        return fail_wrap(err, rc, "%s: %s", setting->place, setting->key);
    import_cite(self, setting);
    if (value)
        import_put(self, rule->text, "%s", value);
    else if (rule->form == AS_TIME && !slurm_list_has("UNLIMITED,INFINITE", setting->value))
        import_lose(self, setting, "berth's default stands");
    return 0;
}

const struct rule *rule_find(const struct rule *rules, const char *key)
{
    for (const struct rule *rule = rules; rule->key; rule++) {
        size_t length = strcspn(rule->key, "*");
        if (strncasecmp(rule->key, key, rule->key[length] ? length : length + 1) == 0)
            return rule;
    }
    return NULL;
}

int import_apply(struct import *self, const setting_list *settings, const struct rule *rules,
                 struct error *err)
{
    if (settings->count > 1000)
        return fail(err, -E2BIG, "%s: more than 1000 settings apply here",
                    settings->items[1000].place);
    VEC_EACH(setting, settings) {
        const struct rule *rule = rule_find(rules, setting->key);
        if (settings_find(settings, setting->key) != setting || (rule && rule->form == HANDLED) ||
            (rule && rule->neutral && slurm_list_has(rule->neutral, setting->value)))
            continue;
        if (rule && rule->form == OF_ACCOUNTING && (self->has_dump || !rule->text))
            continue;
        if (!rule || rule->form == LOST || rule->form == OF_ACCOUNTING)
            import_lose(self, setting, rule ? rule->text : "berth has nothing like it");
        else if (rule->form == NEEDLESS && !strv_contains_nocase(&self->needless, setting->key))
            strv_add(&self->needless, setting->key);
        else if (rule->form != NEEDLESS)
            TRY(faults_add(&self->faults, convert(self, setting, rule, err), err));
    }
    return 0;
}

static int read_if_there(struct import *self, conf *lines, const char *name, struct error *err)
{
    AUTO(free) char *path = path_join(self->folder, name);
    return file_exists(path) ? conf_read(lines, self->folder, name, &self->faults, err) : 0;
}

static void note_other_files(struct import *self)
{
    static const char *const others[][2] = {
        { "slurmdbd.conf", "accounts and limits are in Slurm's database; give them with --dump" },
        { "topology.conf", "berth does not know the network" },
        { "plugstack.conf", "berth has no SPANK plugins" },
        { "burst_buffer.conf", "berth has no burst buffers" },
        { "cli_filter.lua", "move its rules to the submit hook" },
        { "job_container.conf", "each job has a private TMPDIR, under `scratch`" },
        { "oci.conf", "berth runs images with `berth submit --image`" },
    };
    /* The first is of no concern once there is a dump. */
    for (size_t i = self->has_dump; i < COUNT_OF(others); i++) {
        AUTO(free) char *path = path_join(self->folder, others[i][0]);
        if (file_exists(path))
            strv_adopt(&self->losses, xasprintf("%s: %s", others[i][0], others[i][1]));
    }
}

static int run(const struct cli_args *args, struct error *err)
{
    const char *history = cli_text(args, "history");
    if (history ? args->words.count || cli_text(args, "dump") : !args->words.count) {
        error_set(err, "it needs either a folder or --history");
        return fail_hint(err, -EINVAL,
                         "import the folder, start berth, and then import the history");
    }
    if (history)
        return import_history(history, err);
    AUTO(strv) struct strv dumps = { 0 };
    VEC_EACH(value, &args->values)
        strv_add(&dumps, value->text);
    AUTO(import) struct import self = { realpath(args->words.items[0], NULL),
                                        .has_dump = dumps.count };
    if (!self.folder)
        return fail_errno(err, "cannot open %s", args->words.items[0]);
    int rc = conf_read(&self.main, self.folder, "slurm.conf", &self.faults, err);
    if (rc < 0 && !err->hint[0] && !self.main.count)
        return fail_hint(err, rc, "name the folder that holds slurm.conf, such as /etc/slurm");
    TRY(rc);
    if (!self.main.count)
        return fail(err, -EINVAL, "%s",
                    self.faults.count ? self.faults.items[0] : "slurm.conf has no settings");
    TRY(read_if_there(&self, &self.gres, "gres.conf", err));
    TRY(read_if_there(&self, &self.cgroup, "cgroup.conf", err));
    TRY(import_cluster(&self, err));
    TRY(import_machines(&self, err));
    TRY(import_check(&self, err));
    note_other_files(&self);
    TRY(import_rules(&self, &dumps, err));
    fputs(self.out.data, stdout);
    VEC_EACH(loss, &self.losses)
        cli_note("not carried over: %s", *loss);
    AUTO(buf) struct buf needless = { 0 };
    strv_join(&needless, &self.needless, ", ");
    if (needless.length)
        cli_note("berth has no need of: %s", needless.data);
    VEC_EACH(fault, &self.faults)
        cli_note("left out: %s", *fault);
    if (!self.faults.count)
        return 0;
    error_set(err, "the configuration lacks %zu line%s or setting%s that berth could not read",
              self.faults.count, plural(self.faults.count), plural(self.faults.count));
    return fail_hint(err, -EINVAL, "mend them and import again, or add them to the result by hand");
}

static const struct cli_option options[] = {
    { "dump", 0, "FILE", "What `sacctmgr dump` or `sacctmgr -P show qos` wrote; may be repeated" },
    { "history", 0, "FILE", "In place of a folder: add what `sacct -P` wrote to a running berth" },
    { 0 },
};

const struct command slurm_import_command = {
    .name = "slurm",
    .summary = "Print berth's equivalent of a Slurm configuration",
    .usage = "[FOLDER]",
    .details =
        "It reads slurm.conf, gres.conf, cgroup.conf and job_submit.lua, and contacts no machine. "
        "What it cannot carry over is listed on standard error.",
    .examples = "berth import slurm /etc/slurm --dump lab.cfg --dump qos.txt >berth.conf\n"
                "berth import slurm --history jobs.txt",
    .options = { options },
    .max_words = 1,
    .run = run,
};
