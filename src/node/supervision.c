#include "node/supervision.h"

#include <assert.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/wording/endings.h"
#include "dialect/table/table.h"
#include "model/pattern.h"

void spool_point_api(struct api *api)
{
    api->socket_path = xstrdup(SPOOL_SOCKET);
    api->reached = true;
    /* Retry for ever, but keep the timeout on each reply, which UNLIMITED would turn off. */
    api->patience_ms = UNLIMITED - 1;
}

bool orders_read(int control, struct buf *partial,
                 void (*obey_one)(void *context, const struct order *order), void *context)
{
    ssize_t got = read(control, buf_reserve(partial, KIB), KIB);
    if (got < 0 && errno == EBADF)
        return false;
    buf_truncate(partial, partial->length + MAX(got, 0));
    for (char *end; (end = memchr(partial->data, '\n', partial->length));) {
        struct order order = { 0 };
        *end = '\0';
        /* An order that is torn is obeyed as far as it could be read. */
        record_parse(&order_type, &order, partial->data, &(struct error){ 0 });
        obey_one(context, &order);
        record_clear(&order_type, &order);
        buf_drop_front(partial, end + 1 - partial->data);
    }
    return true;
}

void order_write(int control, const struct order *order)
{
    AUTO(buf) struct buf line = { 0 };
    record_put(&line, NULL, &order_type, order);
    buf_putc(&line, '\n');
    fd_write_all(control, line.data, line.length);
}

/* What a step has told a process of its PMI socket and its PMIx server means nothing to another. */
static void forget_process_managers(struct strv *env)
{
    if (!env_get(env, "BERTH_STEP"))
        return;
    if (env_get(env, "PMI_FD")) {
        env_unset(env, "PMI_FD");
        env_unset(env, "PMI_RANK");
        env_unset(env, "PMI_SIZE");
    }
    if (!str_after(env_get(env, "PMIX_NAMESPACE") ?: "", PMIX_NAMESPACE_PREFIX))
        return;
    for (size_t at = env->count; at-- > 0;) {
        const char *entry = env->items[at];
        if ((str_after(entry, "PMIX_") && !str_after(entry, "PMIX_MCA_")) ||
            str_equal(entry, "OMPI_MCA_schizo=ompi"))
            strv_remove(env, at);
    }
}

void launch_describe(struct strv *env, const struct launch *launch, const char *node)
{
    const struct attempt *attempt = &launch->attempt;
    const struct share *share = launch_share(launch);
    AUTO(buf) struct buf nodes = { 0 };
    allocation_put_nodes(&nodes, &attempt->shares);
    env_set(env, "BERTH_JOB_ID", "%" PRId64, launch->job);
    env_set(env, "BERTH_JOB_NAME", "%s", launch->request.name ?: "");
    env_set(env, "BERTH_JOB_USER", "%s", launch->user);
    env_set(env, "BERTH_ATTEMPT", "%" PRId64, attempt->number);
    env_set(env, "BERTH_QUEUE", "%s", attempt->queue);
    env_set(env, "BERTH_NODE", "%s", node);
    env_set(env, "BERTH_NODES", "%s", buf_text(&nodes));
    env_set(env, "BERTH_CPUS", "%" PRId64, share->cpus);
    env_set(env, "BERTH_MEMORY_MB", "%" PRId64, share->memory_bytes / MIB);
    env_set(env, "BERTH_GPUS", "%s",
            format_milli(allocation_gpus_milli(&(allocation){ (struct share *)share, 1 })).text);
    static const char *const stale[] = { "BERTH_ARRAY_ID", "BERTH_ARRAY_INDEX", "BERTH_STEP",
                                         "BERTH_RANK",     "BERTH_LOCAL_RANK",  "BERTH_PROCESSES" };
    forget_process_managers(env);
    for (size_t i = 0; i < COUNT_OF(stale); i++)
        env_unset(env, stale[i]);
    if (launch->array_id) {
        env_set(env, "BERTH_ARRAY_ID", "%" PRId64, launch->array_id);
        env_set(env, "BERTH_ARRAY_INDEX", "%" PRId64, launch->index);
    }
}

mode_t launch_umask(const struct launch *launch)
{
    return launch->program.umask == NONE ? 022 : (mode_t)launch->program.umask;
}

bool launch_appends_output(const struct launch *launch)
{
    /* What an earlier attempt wrote may say why there is another. */
    return launch->program.append || (launch->attempt.number > 1 && !launch->program.overwrite);
}

bool launch_is_from_this_boot(const struct launch *launch)
{
    AUTO(free) char *incarnation = NULL;
    /* If that cannot be told, a restart is the safe guess: it has no process killed. */
    return spool_incarnation(&incarnation, &(struct error){ 0 }) == 0 &&
           str_equal(incarnation, launch->attempt.incarnation);
}

bool launch_names_new_file(const struct launch *launch, const char *pattern)
{
    return launch->attempt.number == 1 && pattern &&
           (pattern_uses(pattern, "j") ||
            (pattern_uses(pattern, "A") && pattern_uses(pattern, "a")));
}

bool launch_shares_file(const struct launch *launch, const char *pattern)
{
    return dialect_of_job(launch)->tasks_share_output && ranges_size(&launch->array) > 1 &&
           pattern && !pattern_uses(pattern, "ja");
}

/* Done here, as the kernel would, so that a spool on a noexec mount works and errors name the right
 * file. */
static void put_interpreter(struct strv *command, const char *script, const char *path)
{
    const char *rest = str_after(script, "#!") ?: "";
    AUTO(free) char *line = xstrndup(rest, strcspn(rest, "\n"));
    char *interpreter = str_trim(line);
    size_t length = strcspn(interpreter, " \t");
    strv_adopt(command, length ? xstrndup(interpreter, length) : xstrdup("/bin/sh"));
    if (interpreter[length])
        strv_add(command, str_trim(interpreter + length));
    strv_add(command, path);
}

void launch_put_command(struct strv *command, const struct launch *launch, const char *path)
{
    const struct program *program = &launch->program;
    const char *script = launch->payload.script;
    const char *shell = program->shell ?: launch->shell;
    if (!shell)
        shell = "/bin/sh";
    bool by_shell =
        program->use_shell && (!path || launch->ignore_shebang || !str_after(script, "#!"));
    if (by_shell)
        strv_add(command, shell);
    /* The C shells take -l only as their one argument. */
    if (by_shell && strv_contains(&launch->login_shells, path_name(shell)) &&
        !strstr(path_name(shell), "csh"))
        strv_add(command, "-l");
    if (by_shell && !path) {
        struct buf line = { 0 };
        strv_join(&line, &program->command, " ");
        strv_add(command, "-c");
        return strv_adopt(command, buf_take(&line));
    }
    if (by_shell)
        strv_add(command, path);
    else if (path)
        put_interpreter(command, script, path);
    strv_add_all(command, program->command.items, program->command.count);
}

void result_set_outcome(struct result *result, const char *outcome, const char *why)
{
    if (result->outcome)
        return;
    result->outcome = xstrdup(outcome);
    result->message = xstrdup(why);
}

void result_set_abandoned(struct result *result, const struct launch *launch)
{
    result_set_outcome(result, OUTCOME_LOST,
                       launch_is_from_this_boot(launch) ? words_of(ended_supervisor_killed)
                                                        : words_of(ended_node_restarted));
}

void result_add_problem(struct result *result, const char *attempt, const struct error *err)
{
    AUTO(free) char *earlier = result->message;
    log_line("attempt %s: %s", attempt, err->message);
    result->message = earlier ? xasprintf("%s; %s", earlier, err->message) : xstrdup(err->message);
}

void result_add_lost_files(struct result *result, const char *attempt, const struct error *err)
{
    result_add_problem(result, attempt, err);
    if (str_equal(result->outcome, OUTCOME_EXITED))
        str_set(&result->outcome, OUTCOME_NO_RESULTS);
}

void result_note(const char *name, struct result *result)
{
    assert(result->outcome);
    result->ended_ms = clock_steady_ms();
    AUTO(buf) struct buf json = { 0 };
    record_put(&json, NULL, &result_type, result);
    /* On a full disk the result is kept here, and its resources with it, until there is room. */
    while (spool_note(name, "result", json.data, &(struct error){ 0 }) == -ENOSPC)
        clock_sleep_ms(1000);
}

int tool_check(const char *what, int64_t status, int collected, struct buf *output,
               struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    lseek(collected, MAX(lseek(collected, 0, SEEK_END) - MIB, 0), SEEK_SET);
    /* The status says whether the tool has worked, even if its output cannot be read. */
    fd_read_all(collected, 2 * MIB, &text, &(struct error){ 0 });
    if (output)
        buf_put(output, text.data, text.length);
    if (status == 0)
        return 0;
    const char *last = "";
    for (char *rest = text.data, *line; (line = text_next_line(&rest));) {
        line = str_trim(line);
        /* A prolog's variables are no explanation, and may be secret. */
        if (*line && !str_after(line, "export "))
            last = line;
    }
    return fail(err, -ECHILD, "%s failed with status %" PRId64 "%s%.400s", what, status,
                *last ? ": " : "", last);
}
