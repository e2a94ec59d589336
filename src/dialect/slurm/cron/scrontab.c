/* Each entry of a crontab is one of berth's recurring jobs. */
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/configuration.h"
#include "cli/jobs.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/cron/crontab.h"
#include "dialect/slurm/submitter.h"
#include "model/program_name.h"
#include "model/recurring/recurring.h"

static const struct cli_option options[] = {
    { "edit", 'e', NULL, "Edit it with $VISUAL or $EDITOR" },
    { "list", 'l', NULL, "Print it" },
    { "remove", 'r', NULL, "Remove it; runs that have started go on" },
    { "user", 'u', "USER", "Another's: an admin may list or remove it, and root may change it" },
    { "verbose", 'v' },
    { 0 },
};

static const char first_text[] =
    "# Each entry is a schedule and a command. #SCRON lines give sbatch's options to the next.\n"
    "# The fields are minute, hour, day of the month, month and day of the week:\n"
    "#\n"
    "# #SCRON --time=10\n"
    "# 30 2 * * mon-fri ./nightly.sh\n";

static int call_crontab(const char *method, const char *user, json_t **reply, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(buf) struct buf path = { 0 };
    buf_puts(&path, "/crontab");
    api_put_query(&path, "user", user);
    TRY(api_discover(&api, err));
    return api_call(&api, &(struct api_call){ method, path.data }, reply, err);
}

static bool is_paused_line(const json_t *entries, int64_t number)
{
    JSON_EACH(entry, entries)
        if (json_get_bool(entry, "paused") && number >= json_get_int(entry, "first_line") &&
            number <= json_get_int(entry, "last_line"))
            return true;
    return false;
}

static int fetch_text(const char *user, struct buf *out, struct error *err)
{
    AUTO(json) json_t *reply = NULL;
    TRY(call_crontab("GET", user, &reply, err));
    AUTO(free) char *text = json_dup_text(reply, "text");
    const json_t *entries = json_object_get(reply, "entries");
    int64_t number = 1;
    for (char *rest = text, *line; rest && (line = text_next_line(&rest)); number++) {
        /* A variable among an entry's lines may serve later entries too. */
        const char *start = line + strspn(line, " \t");
        bool is_entrys = str_after(start, "#SCRON") || (*start && strchr("@*0123456789", *start));
        buf_printf(out, "%s%s\n", is_entrys && is_paused_line(entries, number) ? "#DISABLED: " : "",
                   line);
    }
    return 0;
}

/* An entry goes by its --job-name, if a recurring job can have that name. `names` keeps it. */
static char *choose_name(const struct crontab_entry *entry, const char *job_name,
                         struct strv *names)
{
    bool is_fit = job_name && str_is_name(job_name) && strlen(job_name) <= 56;
    const char *stem = is_fit ? job_name : entry->name;
    AUTO(free) char *name = xstrdup(stem);
    for (int number = 2; strv_contains(names, name); number++)
        str_set(&name, format_label("%s-%d", stem, number).text);
    strv_add(names, name);
    return names->items[names->count - 1];
}

static int put_entry(struct buf *body, const struct crontab_entry *entry, const char *home,
                     struct strv *names, struct api *api, struct error *err)
{
    AUTO(slurm_request) struct slurm_request request = slurm_request_from_here();
    AUTO(buf) struct buf job = { 0 };
    request.submitter.environment = (struct strv){ 0 };
    int rc = crontab_entry_translate(entry, home, &request, err);
    slurm_print_warnings(&request);
    TRY(rc);
    char *name = choose_name(entry, request.draft.request.name, names);
    if (!request.draft.request.name)
        request.draft.request.name = program_name(entry->command, true);
    TRY(draft_put_body(&request.draft, api, &job, err));
    record_put(body, NULL, &recurring_plan_type,
               &(struct recurring){ name, entry->schedule, entry->time_zone, job.data,
                                    entry->first_line, entry->last_line });
    return 0;
}

static int send_text(const char *text, const char *user, struct error *err)
{
    AUTO(crontab) struct crontab crontab = { 0 };
    AUTO(api) struct api api = API_CLOSED;
    AUTO(free) char *caller = NULL;
    TRY(crontab_parse(&crontab, text, err));
    TRY(api_discover(&api, err));
    TRY(caller_name(&api, &caller, err));
    if (user && !str_equal(user, caller))
        return fail(err, -EPERM, "only %s, or root on an access node, can change that crontab",
                    user);
    const struct passwd *account = getpwnam(caller);
    AUTO(free) char *home = xstrdup(account ? account->pw_dir : getenv("HOME") ?: "/");

    AUTO(buf) struct buf body = { 0 };
    AUTO(strv) struct strv names = { 0 };
    AUTO(json) json_t *receipt = NULL;
    json_open(&body, NULL, '{');
    json_put_text(&body, "text", text);
    json_open(&body, "entries", '[');
    VEC_EACH(entry, &crontab.entries)
        TRY(put_entry(&body, entry, home, &names, &api, err));
    json_close(&body, ']');
    json_close(&body, '}');
    TRY(api_call(&api, &(struct api_call){ "PUT", "/crontab", body.data }, &receipt, err));
    print_messages(receipt);
    return 0;
}

/* No admin can submit in another's name. Root can be that user, which the kernel then attests. */
static int install(void *user, const char *path, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    TRY(file_read_text(path, MAX_CRONTAB_BYTES, &text, err));
    const struct passwd *account = user && geteuid() == 0 ? getpwnam(user) : NULL;
    if (!account)
        return send_text(buf_text(&text), user, err);
    if (seteuid(account->pw_uid) < 0)
        return fail_errno(err, "cannot act as %s", (const char *)user);
    int rc = send_text(buf_text(&text), user, err);
    return seteuid(0) < 0 ? fail_errno(err, "cannot become root again") : rc;
}

static int run(const struct cli_args *args, struct error *err)
{
    char *user = (char *)cli_text(args, "user");
    bool lists = cli_flag(args, "list"), removes = cli_flag(args, "remove"),
         edits = cli_flag(args, "edit");
    if (lists + removes + edits + args->words.count > 1)
        return fail(err, -EINVAL, "give only one of -e, -l, -r and a file");
    if (removes)
        return call_crontab("DELETE", user, NULL, err);
    if (args->words.count)
        return install(user, args->words.items[0], err);
    if (!lists && !edits && !isatty(STDIN_FILENO))
        return install(user, "-", err);

    AUTO(buf) struct buf text = { 0 };
    int rc = fetch_text(user, &text, err);
    if (rc == -ENOENT && lists && str_after(err->message, "no crontab")) {
        cli_say("%s", err->message);
        return 1;
    }
    if (rc == -ENOENT && !lists && str_after(err->message, "no crontab"))
        return editor_run(first_text, install, user, err);
    TRY(rc);
    if (!lists)
        return editor_run(buf_text(&text), install, user, err);
    if (!isatty(STDOUT_FILENO))
        return fputs(buf_text(&text), stdout) < 0;
    /* It may be another's text, which must not drive an admin's terminal. */
    for (char *rest = text.data, *line; rest && (line = text_next_line(&rest));) {
        for (char *tab = line; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        cli_say("%s", line);
    }
    return 0;
}

const struct command scrontab_command = {
    .name = "scrontab",
    .summary = "Set, edit, print or remove your table of recurring jobs",
    .usage = "[FILE]",
    .details = "Each entry is a schedule, as for cron, and a command. #SCRON lines before it give "
               "it sbatch's options.",
    .examples = "scrontab -e\nscrontab jobs.txt\nscrontab -l",
    .options = { options },
    .max_words = 1,
    SLURM_COMMAND,
    .makes_changes = true,
    .run = run,
};
