#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

#include "base/clock.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/ruled.h"
#include "dialect/slurm/sreport/fields.h"
#include "dialect/slurm/values.h"

enum report { UTILIZATION, ACCOUNT_BY_USER, USER_BY_ACCOUNT, TOP_USAGE };

/* A name that is cut short means the first that it fits. */
static const struct {
    const char *kind, *name, *title;
    const char *subject; /* the columns that come before the amounts */
} reports[] = {
    [UTILIZATION] = { "cluster", "Utilization", "Cluster Utilization", "Cluster" },
    [ACCOUNT_BY_USER] = { "cluster", "AccountUtilizationByUser", "Cluster/Account/User Utilization",
                          "Cluster,Accounts,Login,Proper" },
    [USER_BY_ACCOUNT] = { "cluster", "UserUtilizationByAccount", "Cluster/User/Account Utilization",
                          "Cluster,Login,Proper,Accounts" },
    [TOP_USAGE] = { "user", "TopUsage", NULL, "Cluster,Login,Proper,Accounts" },
};

static const struct sreport_unit units[] = {
    { "minutes", "Minutes", MINUTE_S },
    { "hours", "Hours", HOUR_S },
    { "seconds", "Seconds", 1 },
    { "percent", "Percentage of Total", 0, true },
    { "minper", "Minutes/Percentage of Total", MINUTE_S, true },
    { "hourper", "Hours/Percentage of Total", HOUR_S, true },
    { "secper", "Seconds/Percentage of Total", 1, true },
};

struct sreport {
    enum report report;
    struct sreport_question question;
    const char *start, *end, *clusters, *format, *top_count, *tres;
    bool tree, group;
    const struct sreport_unit *unit;
    int64_t most_lines;
    const char *cluster;
};

static void sreport_cleanup(struct sreport *self)
{
    strv_cleanup(&self->question.tres);
}

static bool abbreviates(const char *word, size_t length, const char *name)
{
    return length && strncasecmp(name, word, length) == 0;
}

static int choose_report(struct sreport *self, const char *kind, const char *name,
                         struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        self->report = (enum report)i;
        if (abbreviates(kind, strlen(kind), reports[i].kind) &&
            abbreviates(name, strlen(name), reports[i].name))
            return 0;
    }
    error_set(err, "berth has no report '%.40s %.40s'", kind, name);
    return fail_hint(err, -EINVAL,
                     "it has cluster Utilization, cluster AccountUtilizationByUser, cluster "
                     "UserUtilizationByAccount and user TopUsage; `berth usage` has more");
}

static int read_condition(struct sreport *self, const char *word, struct error *err)
{
    const struct {
        const char *key, **value;
    } keys[] = { { "start", &self->start },          { "end", &self->end },
                 { "users", &self->question.users }, { "accounts", &self->question.accounts },
                 { "clusters", &self->clusters },    { "format", &self->format },
                 { "topcount", &self->top_count },   { "tres", &self->tres } };
    size_t length = strcspn(word, "=");
    for (size_t i = 0; word[length] && i < COUNT_OF(keys); i++) {
        if (!abbreviates(word, length, keys[i].key))
            continue;
        *keys[i].value = word[length + 1] ? word + length + 1 : NULL;
        return 0;
    }
    if (!word[length] && abbreviates(word, length, "tree"))
        self->tree = true;
    else if (!word[length] && abbreviates(word, length, "group"))
        self->group = true;
    else if (!str_equal_nocase(word, "all_clusters"))
        return fail(err, -EINVAL, "Unknown condition: %.80s", word);
    return 0;
}

static int choose_unit(struct sreport *self, const char *name, struct error *err)
{
    for (self->unit = units; self->unit < units + COUNT_OF(units); self->unit++)
        if (abbreviates(name, strlen(name), self->unit->option))
            return 0;
    error_set(err, "-t: '%.80s' is not a unit", name);
    return fail_hint(err, -EINVAL,
                     "write Seconds, Minutes, Hours, Percent, SecPer, MinPer or HourPer");
}

static int choose_tres(struct strv *tres, const char *list, struct error *err)
{
    strv_split(tres, str_equal_nocase(list, "all") ? "cpu,gres/gpu" : list, ",");
    if (!tres->count || tres->count > MOST_TRES)
        return fail(err, -EINVAL, "--tres takes from 1 to %d names", MOST_TRES);
    VEC_EACH(name, tres) {
        str_lower(*name);
        if (str_equal(*name, "cpu") || str_equal(*name, "gres/gpu") ||
            str_is_site_name(str_after(*name, "gres/gpu:") ?: ""))
            continue;
        error_set(err, "berth does not count the TRES '%.80s'", *name);
        return fail_hint(err, -EINVAL, "it counts cpu, gres/gpu and gres/gpu:TYPE");
    }
    return 0;
}

static int read_words(struct sreport *self, const struct cli_args *args, struct error *err)
{
    self->tres = cli_text(args, "tres") ?: getenv("SREPORT_TRES");
    self->clusters = cli_text(args, "cluster");
    TRY(choose_report(self, args->words.items[0], args->words.items[1], err));
    for (size_t at = 2; at < args->words.count; at++)
        TRY(read_condition(self, args->words.items[at], err));
    TRY(choose_unit(self, cli_text(args, "time") ?: "minutes", err));
    TRY(choose_tres(&self->question.tres, self->tres ?: "cpu", err));
    self->most_lines = UNLIMITED;
    if (self->report == TOP_USAGE &&
        parse_int(self->top_count ?: "10", 1, INT32_MAX, &self->most_lines, err) < 0)
        return fail_wrap(err, -EINVAL, "TopCount");
    return 0;
}

static int64_t midnight_ms(int64_t now_ms, int days_ago)
{
    struct tm now;
    localtime_r(&(time_t){ now_ms / 1000 }, &now);
    struct tm midnight = { .tm_year = now.tm_year,
                           .tm_mon = now.tm_mon,
                           .tm_mday = now.tm_mday - days_ago,
                           .tm_isdst = -1 };
    return mktime(&midnight) * INT64_C(1000);
}

/* The period is yesterday, unless another is given. */
static int fetch_usage(const struct sreport *self, struct api *api, json_t **ret, struct error *err)
{
    int64_t now_ms = clock_wall_ms(), from_ms = midnight_ms(now_ms, 1),
            to_ms = midnight_ms(now_ms, 0);
    if (self->start)
        TRY(slurm_parse_moment(self->start, now_ms, -1, &from_ms, err));
    if (self->end)
        TRY(slurm_parse_moment(self->end, now_ms, -1, &to_ms, err));
    else if (from_ms >= to_ms)
        to_ms = now_ms;
    AUTO(free) char *path = xasprintf(
        "/usage?by=user,account,gpu_type&from_ms=%" PRId64 "&to_ms=%" PRId64, from_ms, to_ms);
    return api_get(api, path, ret, err);
}

static void print_title(const struct sreport *self)
{
    static const char rule[] =
        "--------------------------------------------------------------------------------";
    int64_t from_ms = json_get_int(self->question.usage, "from_ms"),
            to_ms = json_get_int(self->question.usage, "to_ms");
    struct label top = format_label("Top %" PRId64 " Users", self->most_lines);
    printf("%s\n%s %s - %s", rule, reports[self->report].title ?: top.text,
           slurm_format_moment(from_ms, "").text, slurm_format_moment(to_ms - 1, "").text);
    if (self->report != UTILIZATION)
        printf(" (%" PRId64 " secs)", (to_ms - from_ms) / 1000);
    const char *counted = self->tres ? "TRES " : "CPU ";
    printf("\nUsage reported in %s%s\n%s\n", self->unit->seconds ? counted : "", self->unit->title,
           rule);
}

static char *usual_format(const struct sreport *self)
{
    const char *subject = reports[self->report].subject,
               *amounts = self->tres ? "Used" : "Used,Energy";
    if (self->report == UTILIZATION)
        amounts = "Allocated,Down,PlannedDown,Idle,Planned,Reported";
    if (self->report == ACCOUNT_BY_USER && self->tree)
        subject = "Cluster,Accounts%-20,Login,Proper";
    return xasprintf("%s,%s%s", subject, self->tres ? "TresName," : "", amounts);
}

static void print_lines(const struct sreport *self, const sreport_lines *lines,
                        struct listing *listing, bool heading)
{
    const struct strv *tres = &self->question.tres;
    AUTO(vec) VEC(struct sreport_row) rows = { 0 };
    for (size_t at = 0; at < lines->count && (int64_t)at < self->most_lines; at++) {
        for (size_t i = 0; i < tres->count; i++) {
            struct sreport_row row = { &lines->items[at], self->cluster, tres->items[i], self->unit,
                                       self->tree };
            sreport_load(self->question.usage, row.tres, &row.available_s, &row.held_s);
            if (self->report != UTILIZATION)
                row.held_s = row.line->held_s[i];
            sreport_widen(&listing->layout, &row);
            VEC_PUSH(&rows, row);
        }
    }
    VEC_EACH(row, &rows)
        listing_add(listing, row);
    if (heading)
        print_title(self);
    listing_print(listing, heading);
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(sreport) struct sreport self = { 0 };
    AUTO(api) struct api api = API_CLOSED;
    AUTO(listing) struct listing listing = { 0 };
    AUTO(config) struct config *config = NULL;
    AUTO(json) json_t *usage = NULL, *about = NULL;
    AUTO(sreport_lines) sreport_lines lines = { 0 };
    TRY(read_words(&self, args, err));
    AUTO(free) char *usual = usual_format(&self);
    TRY(ruled_read_layout(&listing.layout, sreport_fields, self.format ?: usual, args, err));
    TRY(slurm_connect(&api, self.clusters, NULL, err));
    TRY(api_get(&api, "/cluster", &about, err));
    TRY(config_fetch(&api, &config, err));
    TRY(fetch_usage(&self, &api, &usage, err));
    self.cluster = json_get_string(about, "name") ?: "";
    self.question.config = config;
    self.question.usage = usage;
    if (self.report == UTILIZATION)
        VEC_PUSH(&lines, (struct sreport_line){ 0 });
    else if (self.report == ACCOUNT_BY_USER)
        sreport_account_tree(&self.question, &lines);
    else
        sreport_users(&self.question, self.group, &lines);
    print_lines(&self, &lines, &listing, !cli_flag(args, "noheader"));
    return 0;
}

static const struct cli_option options[] = {
    { "time", 't', "UNIT", "Seconds, Minutes, Hours, Percent, SecPer, MinPer or HourPer" },
    { "tres", 'T', "NAMES", "Any of cpu, gres/gpu and gres/gpu:TYPE; cpu if not given" },
    { "cluster", 'M', "NAMES", "Refuse unless this cluster is among them" },
    { "all_clusters", 'a', NULL, "No effect, since there is one cluster" },
    { "local", 0, NULL, "No effect" },
    { "quiet", 'Q', NULL, "No effect" },
    { 0 },
};

const struct command sreport_command = {
    .name = "sreport",
    .summary = "Report berth's usage, in Slurm's words",
    .usage = "cluster|user REPORT [CONDITION...]",
    .details = "The reports are cluster Utilization, cluster AccountUtilizationByUser, cluster "
               "UserUtilizationByAccount and user TopUsage. The conditions are Start=, End=, "
               "Users=, Accounts=, Format=, TopCount=, Tree and Group. The period is yesterday, "
               "unless another is given.",
    .examples = "sreport -t hours -T gres/gpu cluster AccountUtilizationByUser start=2030-01-01\n"
                "sreport user top start=now-7days end=now",
    .options = { options, ruled_options },
    .min_words = 2,
    .max_words = CLI_ANY,
    SLURM_COMMAND,
    .run = run,
};
