#include "dialect/slurm/cron/crontab.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/system.h"
#include "base/text.h"
#include "base/wording/recurring.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/launch.h"
#include "model/program_name.h"
#include "model/recurring/recurring.h"
#include "model/recurring/schedule.h"

enum { MAX_VARIABLES = 1000 };

struct crontab_reader {
    struct crontab *crontab;
    struct strv variables, options;
};

static void crontab_reader_cleanup(struct crontab_reader *reader)
{
    strv_cleanup(&reader->variables);
    strv_cleanup(&reader->options);
}

void crontab_cleanup(struct crontab *crontab)
{
    VEC_EACH(entry, &crontab->entries) {
        free(entry->name);
        free(entry->schedule);
        free(entry->command);
        free(entry->time_zone);
        strv_cleanup(&entry->options);
    }
    free(crontab->entries.items);
}

static size_t variable_name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return isdigit((unsigned char)*text) ? 0 : length;
}

/* Returns whether the line is one: NAME = VALUE, perhaps in quotes. */
static bool read_variable(struct strv *variables, char *line)
{
    size_t length = variable_name_length(line);
    char *equals = line + length + strspn(line + length, " \t");
    if (!length || *equals != '=')
        return false;
    char *value = str_trim(equals + 1), *last = value + strlen(value) - 1;
    if (last > value && strchr("'\"", *value) && *last == *value) {
        *last = '\0';
        value++;
    }
    line[length] = '\0';
    env_set(variables, line, "%s", value);
    return true;
}

/* Those that the file does not define are left to the job's shell. */
static int expand(struct buf *out, const char *command, const struct strv *variables,
                  struct error *err)
{
    while (*command && out->length <= MAX_CRONTAB_BYTES) {
        bool has_braces = str_after(command, "${");
        const char *start = command + 1 + has_braces;
        AUTO(free) char *name =
            *command == '$' ? xstrndup(start, variable_name_length(start)) : NULL;
        const char *value = name && *name ? env_get(variables, name) : NULL;
        if (value && (!has_braces || start[strlen(name)] == '}')) {
            buf_puts(out, value);
            command = start + strlen(name) + has_braces;
        } else {
            buf_putc(out, *command++);
        }
    }
    if (out->length > MAX_CRONTAB_BYTES)
        return fail(err, -E2BIG, "a command can be %s long", format_size(MAX_CRONTAB_BYTES).text);
    return 0;
}

static char *name_entry(const struct crontab *crontab, const char *command)
{
    uint32_t hash = 0;
    for (const char *at = command; *at; at++)
        hash = (uint32_t)((uint64_t)hash * 31 + (unsigned char)*at);
    AUTO(free) char *program = program_name(command, true),
                    *stem = xasprintf("%.40s-%08" PRIx32, program, hash);
    int namesakes = 0;
    VEC_EACH(entry, &crontab->entries)
        namesakes += str_after(entry->name, stem) != NULL;
    return namesakes ? xasprintf("%s-%d", stem, namesakes + 1) : TAKE(stem);
}

static int read_entry(struct crontab_reader *reader, const char *line, int64_t number,
                      struct error *err)
{
    size_t length = schedule_length(line);
    AUTO(free) char *schedule = xstrndup(line, length);
    AUTO(buf) struct buf command = { 0 };
    TRY(schedule_parse(schedule, &(struct schedule){ 0 }, err));
    TRY(expand(&command, line + length + strspn(line + length, " \t"), &reader->variables, err));
    if (!command.length)
        return fail(err, -EINVAL, "no command follows the schedule");
    if (reader->crontab->entries.count == MAX_RECURRING_JOBS)
        return fail_as(err, too_many_recurring_jobs, .most = MAX_RECURRING_JOBS,
                       .most_bytes = MAX_RECURRING_BYTES);
    struct crontab_entry entry = { name_entry(reader->crontab, command.data), TAKE(schedule) };
    entry.command = buf_take(&command);
    const char *zone = env_get(&reader->variables, "CRON_TZ");
    entry.time_zone = zone && *zone ? xstrdup(zone) : NULL;
    entry.options = reader->options;
    entry.first_line = number - (int64_t)reader->options.count;
    entry.last_line = number;
    reader->options = (struct strv){ 0 };
    VEC_PUSH(&reader->crontab->entries, entry);
    return 0;
}

static int read_line(struct crontab_reader *reader, char *line, int64_t number, struct error *err)
{
    text_soften_spaces(line);
    line = str_trim(line);
    const char *options = str_after(line, "#SCRON");
    if (!options && *line && *line != '#' && !read_variable(&reader->variables, line))
        return read_entry(reader, line, number, err);
    if (options || reader->options.count)
        strv_add(&reader->options, options ?: "");
    if (reader->variables.count > MAX_VARIABLES)
        return fail(err, -E2BIG, "a crontab can have %d variables", MAX_VARIABLES);
    return 0;
}

int crontab_parse(struct crontab *crontab, const char *text, struct error *err)
{
    AUTO(crontab_reader) struct crontab_reader reader = { crontab };
    AUTO(free) char *copy = xstrdup(text);
    char *rest = copy;
    int64_t number = 1;
    for (char *line; (line = text_next_line(&rest)); number++) {
        int rc = read_line(&reader, line, number, err);
        if (rc < 0)
            return fail_wrap_as(err, rc, in_crontab_line, .line = number);
    }
    return 0;
}

int crontab_entry_translate(const struct crontab_entry *entry, const char *home,
                            struct slurm_request *request, struct error *err)
{
    struct draft *draft = &request->draft;
    str_set(&request->submitter.folder, home);
    draft->program = PROGRAM_UNSET;
    draft->program.folder = xstrdup(home);
    draft->program.submit_host = system_host_name();
    draft->program.submit_platform = system_platform();
    /* The job has the variables of a login, and none of this shell's. */
    TRY(cli_apply_line("--export=NONE", &sbatch_command, request, err));
    for (size_t i = 0; i < entry->options.count; i++) {
        int rc = cli_apply_line(entry->options.items[i], &sbatch_command, request, err);
        if (rc < 0)
            return fail_wrap_as(err, rc, in_crontab_line, .line = entry->first_line + (int64_t)i);
    }
    draft->payload.script = xasprintf("#!/bin/sh\n%s\n", entry->command);
    request->typed = request->typed ?: json_object();
    json_object_set_new(request->typed, SLURM_CRON, json_string(entry->schedule));
    int rc = slurm_request_finish_batch(request, err);
    return rc < 0 ? fail_wrap_as(err, rc, in_crontab_line, .line = entry->last_line) : 0;
}
