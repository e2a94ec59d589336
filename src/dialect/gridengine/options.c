/* The options of qsub, qrsh and qalter. */
#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "base/file.h"
#include "dialect/gridengine/request.h"

#define SETTER(name) static CLI_SETTER(name)

static struct terms *terms_of(void *target)
{
    return &((struct ge_request *)target)->terms;
}

static int parse_yes_or_no(const char *value, bool *ret, struct error *err)
{
    *ret = str_equal_nocase(value, "y") || str_equal_nocase(value, "yes");
    if (!*ret && !str_equal_nocase(value, "n") && !str_equal_nocase(value, "no"))
        return fail(err, -EINVAL, "'%.80s' is neither y nor n", value);
    return 0;
}

CLI_SETTER(ge_set_flag)
{
    struct ge_request *request = target;
    const struct {
        const char *name;
        bool *flag;
    } flags[] = {
        { "all_variables", &request->all_variables },
        { "hold", &request->hold },
        { "terse", &request->terse },
        { "sync", &request->sync },
        { "now", &request->now },
        { "pty", &request->pty },
        { "verify_only", &request->verify_only },
        { "merge", &request->terms.merge },
        { "binary", &request->terms.binary },
        { "notify", &request->terms.notify },
        { "reserve", &request->terms.reserve },
    };
    size_t i = 0;
    while (i + 1 < COUNT_OF(flags) && !str_equal(flags[i].name, option->data))
        i++;
    assert(str_equal(flags[i].name, option->data));
    return parse_yes_or_no(value, flags[i].flag, err);
}

SETTER(set_term)
{
    if (!*value)
        return fail(err, -EINVAL, "its value is empty");
    return record_set(record_member(&terms_type, option->data), terms_of(target), value, err);
}

SETTER(set_name)
{
    if (strpbrk(value, "/:@\\*? \t\n")) {
        error_set(err, "'%.80s' cannot name a job", value);
        return fail_hint(err, -EINVAL, "leave out blanks, and / : @ \\ * and ?");
    }
    return set_term(option, target, value, err);
}

SETTER(set_folder)
{
    AUTO(free) char *here = getcwd(NULL, 0);
    if (!here)
        return fail_errno(err, "cannot tell which folder this is");
    if (!option->arg)
        return set_term(option, target, here, err);
    AUTO(free) char *path = strchr("~$", *value) ? xstrdup(value) : path_join(here, value);
    return set_term(option, target, path, err);
}

SETTER(set_path)
{
    AUTO(strv) struct strv paths = { 0 };
    strv_split(&paths, value, strstr(value, ":/") ? "," : "");
    VEC_EACH(path, &paths)
        if (path == paths.items || ge_path_after_host(*path) <= *path + 1)
            value = *path;
    if (paths.count > 1)
        cli_warn("%s: a job has one path for all hosts, and that is %s", option->name, value);
    else if (*value != ':' && ge_path_after_host(value) != value)
        cli_warn("%s: the host is ignored, and the path holds on any", option->name);
    return set_term(option, target, value + (*value == ':'), err);
}

SETTER(set_no_shell)
{
    bool wanted;
    TRY(parse_yes_or_no(value, &wanted, err));
    terms_of(target)->no_shell = !wanted;
    return 0;
}

SETTER(set_restart)
{
    bool wanted;
    TRY(parse_yes_or_no(value, &wanted, err));
    return set_term(option, target, wanted ? "y" : "n", err);
}

SETTER(set_strength)
{
    ((struct ge_request *)target)->soft = str_equal(option->name, "-soft");
    return 0;
}

static int add_resource(struct ge_request *request, const char *entry, struct error *err)
{
    const char *value;
    const struct complex *complex;
    AUTO(free) char *name = ge_entry_name(entry, &value);
    TRY(complexes_require(&request->cell->complexes, name, &complex, err));
    if (complex_role(complex) == ROLE_SLOTS)
        return fail(err, -EINVAL, "slots are asked for with -pe, as in -pe smp 4");
    if (complex->requests == GE_REFUSED)
        return fail(err, -EINVAL, "the resource '%s' cannot be requested", complex->name);
    if (request->soft && complex->consumed)
        return fail(err, -EINVAL, "'%s' is consumable, so it cannot be only a wish", complex->name);
    /* A name alone means "true", and so one of a consumable. */
    if (!value && complex->type == GE_BOOL)
        value = "TRUE";
    if (!value && complex->type == GE_INT)
        value = "1";
    if (!value || !*value)
        return fail(err, -EINVAL, "%s: it needs a value", complex->name);
    double number = 0;
    int rc =
        ge_type_is_text(complex->type) ? 0 : ge_parse_number(complex->type, value, &number, err);
    if (rc < 0)
        return fail_wrap(err, rc, "%s", complex->name);
    struct label seconds = format_label("%.0f", number);
    env_set(request->soft ? &request->terms.soft : &request->terms.hard, complex->name, "%s",
            complex->type == GE_TIME && isfinite(number) ? seconds.text : value);
    return 0;
}

SETTER(add_resources)
{
    AUTO(strv) struct strv entries = { 0 };
    ge_split(&entries, value);
    VEC_EACH(entry, &entries)
        TRY(add_resource(target, *entry, err));
    return 0;
}

SETTER(add_queues)
{
    struct ge_request *request = target;
    struct strv *queues = request->soft ? &request->terms.soft_queues : &request->terms.hard_queues;
    if (!request->has_queues[request->soft])
        strv_cleanup(queues);
    request->has_queues[request->soft] = true;
    ge_split(queues, value);
    return queues->count > KIB ? fail(err, -E2BIG, "more than 1024 queues are named") : 0;
}

/* A job runs in one queue, so that of its first host is that of all. */
SETTER(set_first_queue)
{
    struct strv *queues = &terms_of(target)->hard_queues;
    AUTO(strv) struct strv named = { 0 };
    ge_split(&named, value);
    if (queues->count || strchr(value, '@'))
        cli_warn("-masterq: a job runs in one queue, and berth chooses its first host");
    if (queues->count)
        return 0;
    VEC_EACH(queue, &named)
        strv_adopt(queues, xstrndup(*queue, strcspn(*queue, "@")));
    return 0;
}

SETTER(set_parallel)
{
    const char *slots = strchr(value, ' ') + 1;
    AUTO(strv) struct strv ranges = { 0 };
    struct run run = { 0 }, each;
    strv_split(&ranges, slots, ",");
    if (!ranges.count)
        strv_add(&ranges, slots);
    /* Any of a list would do, and the smallest starts soonest. */
    VEC_EACH(range, &ranges) {
        TRY(ge_parse_slots(*range, &each, err));
        if (range == ranges.items || each.first < run.first)
            run = each;
    }
    free(terms_of(target)->pe);
    terms_of(target)->pe = xstrndup(value, slots - 1 - value);
    struct label range = format_label("%" PRId64 "-%" PRId64, run.first, run.last);
    str_set(&terms_of(target)->slots,
            run.first == run.last ? strchr(range.text, '-') + 1 : range.text);
    return 0;
}

SETTER(set_tasks)
{
    struct run run;
    TRY(ge_parse_tasks(value, &run, err));
    free(terms_of(target)->tasks);
    terms_of(target)->tasks =
        xasprintf("%" PRId64 "-%" PRId64 ":%" PRId64, run.first, run.last, run.step);
    return 0;
}

SETTER(set_begin)
{
    return ge_parse_date(value, &terms_of(target)->begin_ms, err);
}

SETTER(add_holds)
{
    struct terms *terms = terms_of(target);
    ge_split(str_equal(option->data, "after") ? &terms->after : &terms->after_tasks, value);
    return 0;
}

SETTER(add_mail_to)
{
    ge_split(&terms_of(target)->mail_to, value);
    return 0;
}

SETTER(add_mail_events)
{
    const char *earlier = terms_of(target)->mail_events ?: "";
    if (value[strspn(value, "abesn,")])
        return fail(err, -EINVAL, "'%.80s' is not made of the letters b, e, a, s and n", value);
    AUTO(buf) struct buf events = { 0 };
    for (const char *letter = "abes"; *letter && !strchr(value, 'n'); letter++)
        buf_put(&events, letter, strchr(value, *letter) || strchr(earlier, *letter));
    str_set(&terms_of(target)->mail_events, events.length ? events.data : NULL);
    return 0;
}

/* Commas separate the entries, except within quotes. A name alone takes `find`'s value for it. */
static int add_settings(struct strv *settings, const char *text, char *(*find)(const char *name),
                        struct error *err)
{
    while (*(text += strspn(text, ", "))) {
        AUTO(buf) struct buf entry = { 0 };
        for (char quote = 0; *text && (quote || *text != ','); text++) {
            bool opens = !quote && strchr("'\"", *text) && entry.length &&
                         entry.data[entry.length - 1] == '=' && strchr(text + 1, *text);
            if (opens || *text == quote)
                quote = opens ? *text : '\0';
            else
                buf_putc(&entry, *text);
        }
        const char *value;
        AUTO(free) char *name = ge_entry_name(buf_text(&entry), &value);
        if (!*name)
            return fail(err, -EINVAL, "'%.80s' has no name before its '='", buf_text(&entry));
        if (settings->count >= 4 * KIB)
            return fail(err, -E2BIG, "more than 4096 names are set");
        if (!value && find)
            value = find(name);
        env_set(settings, name, "%s", value ?: "");
    }
    return 0;
}

SETTER(add_variables)
{
    return add_settings(&((struct ge_request *)target)->variables, value, getenv, err);
}

SETTER(change_context)
{
    struct strv *context = &terms_of(target)->context;
    if (str_equal(option->name, "-sc"))
        strv_cleanup(context);
    if (!str_equal(option->name, "-dc"))
        return add_settings(context, value, NULL, err);
    AUTO(strv) struct strv names = { 0 };
    ge_split(&names, value);
    VEC_EACH(name, &names)
        env_unset(context, *name);
    return 0;
}

SETTER(set_check)
{
    if (strlen(value) != 1 || !strchr("ewnpv", *value))
        return fail(err, -EINVAL, "'%.80s' is not one of e, w, n, p and v", value);
    ((struct ge_request *)target)->check = *value;
    return 0;
}

SETTER(set_marker)
{
    str_set(&((struct ge_request *)target)->marker, value);
    return 0;
}

SETTER(clear_all)
{
    struct ge_request *request = target;
    struct ge_request cleared = { request->cell, request->command, .terse = request->terse,
                                  .files_read = request->files_read };
    ge_request_cleanup(request);
    *request = cleared;
    return 0;
}

SETTER(read_more)
{
    return ge_read_file(target, value, err);
}

void ge_request_cleanup(struct ge_request *request)
{
    terms_cleanup(&request->terms);
    strv_cleanup(&request->variables);
    free(request->marker);
}

const struct cli_option ge_job_options[] = {
    { "-N", 0, "NAME", "A name to know it by", set_name, "name" },
    { "-l", 0, "NAME=VALUE,...", "Resources, as in gpu=1,h_rt=2:00:00,h_vmem=4G", add_resources },
    { "-q", 0, "QUEUES", "Queues, or QUEUE@HOST or QUEUE@@GROUP; patterns are allowed",
      add_queues },
    { "-pe", 0, "NAME N[-M]", "A parallel environment, and how many slots", set_parallel,
      .more = 1 },
    { "-masterq", 0, "QUEUES", "The queues for all of the job, unless -q names them",
      set_first_queue },
    { "-hard", 0, NULL, "The -l and -q that follow are needs", set_strength },
    { "-soft", 0, NULL, "Those that follow are wishes", set_strength },
    { "-cwd", 0, NULL, "Start in this folder, and not in the home", set_folder, "cwd" },
    { "-wd", 0, "FOLDER", "Start in that folder", set_folder, "cwd" },
    { "-o", 0, "PATH", "A file or folder for standard output", set_path, "output" },
    { "-e", 0, "PATH", "The same for standard error", set_path, "error" },
    { "-i", 0, "FILE", "A file for standard input", set_path, "input" },
    { "-j", 0, "y|n", "Send standard error to the output file", GE_FLAG(merge) },
    { "-S", 0, "SHELL", "The shell that reads it", set_path, "shell" },
    { "-tc", 0, "N", "The most tasks to run at once", set_term, "concurrency" },
    { "-hold_jid", 0, "JOBS", "Wait until these have ended; by number, name or pattern", add_holds,
      "after" },
    { "-hold_jid_ad", 0, "JOBS", "Each task waits for the same task of these", add_holds,
      "after_tasks" },
    { "-a", 0, "DATE", "Not before [[CC]YY]MMDDhhmm[.SS]", set_begin },
    { "-p", 0, "N", "A priority from -1023 to 1024; only admins may raise it", set_term,
      "priority" },
    { "-P", 0, "PROJECT", "The project, which is an account in berth", set_term, "project" },
    { "-A", 0, "TEXT", "A label for qacct", set_term, "account" },
    { "-r", 0, "y|n", "Run it again if its host fails", set_restart, "restart" },
    { "-R", 0, "y|n", "Reserve room for it, as berth does for any job at the front",
      GE_FLAG(reserve) },
    { "-notify", 0, NULL, "Stop it with SIGUSR2, and SIGKILL only after kill_grace",
      GE_FLAG(notify) },
    { "-v", 0, "NAME[=VALUE],...", "Variables to pass on", add_variables },
    { "-m", 0, "b|e|a|s|n", "Mail at its beginning, end or abort; s sends none", add_mail_events },
    { "-M", 0, "ADDRESSES", "Where mail goes", add_mail_to },
    { "-ac", 0, "NAME=VALUE,...", "Add to its context, which qstat -j shows", change_context },
    { "-dc", 0, "NAMES", "Take from its context", change_context },
    { "-sc", 0, "NAME=VALUE,...", "Replace its context", change_context },
    { "-w", 0, "e|w|n|p|v", "If it could never run: refuse, warn or wait; p and v only check",
      set_check },
    { "-@", 0, "FILE", "Read options from a file", read_more },
    { 0 },
};

const struct cli_option ge_start_options[] = {
    { "-t", 0, "N[-M[:S]]", "Run it once for each of these tasks", set_tasks },
    { "-h", 0, NULL, "Hold it until qrls", GE_FLAG(hold) },
    { "-V", 0, NULL, "Pass on every variable", GE_FLAG(all_variables) },
    { "-b", 0, "y|n", "Run a command, and not a script", GE_FLAG(binary) },
    { "-shell", 0, "y|n", "With n, no shell reads that command", set_no_shell },
    { "-now", 0, "y|n", "Give up unless it starts at once", GE_FLAG(now) },
    { "-C", 0, "PREFIX", "What starts a directive, in place of #$", set_marker },
    { "-clear", 0, NULL, "Forget the options so far", clear_all },
    { "-verify", 0, NULL, "Print the request, and queue nothing", GE_FLAG(verify_only) },
    { 0 },
};

const struct cli_option ge_unmet_options[] = {
    { "-ar", 0, "ID", CLI_REFUSE("a reservation in berth admits its users' jobs unasked") },
    { "-binding", 0, "[env|pe|set] KIND",
      CLI_ACCEPT("berth chooses a confined job's cores itself") },
    { "-c", 0, "WHEN", CLI_ACCEPT("it means nothing without -ckpt") },
    { "-ckpt", 0, "NAME", CLI_IGNORE("berth makes no checkpoints") },
    { "-display", 0, "DISPLAY", CLI_REFUSE("berth does not forward X11") },
    { "-dl", 0, "DATE", CLI_IGNORE("berth does not order jobs by deadline") },
    { "-js", 0, "N", CLI_ACCEPT("berth has no tickets to share among jobs; -p orders them") },
    { "-jsv", 0, "SCRIPT",
      CLI_REFUSE("berth runs no JSV scripts; an admin can set a submit hook") },
    { 0 },
};
