/* A script's #SBATCH lines. Slurm reads them all as one command line. */
#include "base/file.h"
#include "base/text.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/request.h"

/* What follows the marker, or NULL. Slurm still reads its old marker, which comments have too. */
static const char *options_of(const char *line)
{
    const char *rest = str_after(line, "#SBATCH"), *old = str_after(line, "#SLURM");
    if (rest)
        return strchr(" \t-", *rest) ? rest : NULL;
    return old && str_after(old + strspn(old, " \t"), "--") ? old : NULL;
}

static bool parses(const struct strv *words)
{
    AUTO(cli_args) struct cli_args args = { .command = &sbatch_command };
    return cli_parse(&args, words->items, &(struct error){ 0 }) == 0;
}

static bool lacks_last_value(struct strv *words)
{
    if (parses(words))
        return false;
    strv_add(words, "value");
    bool was_lacking = parses(words);
    strv_remove(words, words->count - 1);
    return was_lacking;
}

static int apply(struct slurm_request *request, const struct strv *words, struct error *err)
{
    AUTO(cli_args) struct cli_args args = { .command = &sbatch_command };
    TRY(cli_parse(&args, words->items, err));
    const char *stray = args.words.count ? args.words.items[0] : NULL;
    if (str_equal_nocase(stray, "hetjob") || str_equal_nocase(stray, "packjob")) {
        error_set(err, "berth has no heterogeneous jobs");
        return fail_hint(err, -ENOTSUP,
                         "ask for all that the parts need in one job, and start each with srun");
    }
    if (stray)
        return fail(err, -EINVAL, "'%.80s' is not an option", stray);
    VEC_EACH(value, &args.values)
        if (!value->option->set)
            slurm_warn(request, "%s is ignored: it belongs on the command line",
                       cli_spell(value->option).text);
    return cli_apply(&args, request, err);
}

/* `words` holds those of earlier lines, if their last option has yet to get its value. */
static int read_line(struct slurm_request *request, const char *line, struct strv *words,
                     struct error *err)
{
    size_t waiting = words->count;
    TRY(text_split_words(line, words, err));
    /* People end such lines as they would those of a long command. */
    if (words->count > waiting && str_equal(words->items[words->count - 1], "\\"))
        strv_remove(words, words->count - 1);
    if (words->count == waiting)
        return 0;
    if (waiting && *words->items[waiting] == '-')
        slurm_warn(request, "%.80s has no value on its line, so it takes %.80s from the next",
                   words->items[waiting - 1], words->items[waiting]);
    if (!waiting && lacks_last_value(words))
        return 0;
    TRY(apply(request, words, err));
    strv_cleanup(words);
    return 0;
}

int slurm_request_read_directives(struct slurm_request *request, struct error *err)
{
    const char *path = request->draft.program.script_path;
    AUTO(free) char *copy = xstrdup(request->draft.payload.script);
    AUTO(strv) struct strv words = { 0 };
    int number = 0, first = 0, rc = 0;
    for (char *rest = copy, *line; rc == 0 && (line = text_next_line(&rest));) {
        number++;
        if (!strchr("#", line[strspn(line, " \t\f\v\r")]))
            break;
        const char *options = options_of(line);
        if (!options)
            continue;
        first = words.count ? first : number;
        rc = read_line(request, options, &words, err);
    }
    if (rc == 0 && words.count)
        rc = apply(request, &words, err);
    return rc < 0 ? fail_wrap(err, rc, "%s:%d", path ? path_name(path) : "the script", first) : 0;
}
