/* Prints docs/slurm-options.md from the tables that read the options. */
#include <stdio.h>

#include "dialect/slurm/commands.h"
#include "dialect/slurm/request.h"

static const struct command *const commands[] = { &sbatch_command, &srun_command, &salloc_command };

/* An option goes by its setter, and under the first heading if that is none of these. */
static const struct fate {
    SLURM_SETTER((*set));
    const char *title, *lead, *column;
} fates[] = {
    { NULL, "Honoured", "Where berth does less than Slurm, the row says so.", "Effect" },
    { slurm_accept, "Accepted", "These need no action, and draw no warning.", "Why" },
    { slurm_ignore, "Ignored", "The job runs, after a line of warning.", "Why" },
    { slurm_refuse, "Refused", "The job would do something else without them.", "Why" },
};

static const char *text_in(const struct fate *fate, const struct cli_option *option)
{
    if (!option)
        return NULL;
    return !fate->set ? option->help : option->set == fate->set ? option->data : NULL;
}

static void put_cell(struct buf *out, const char *text)
{
    for (; *text; text++)
        buf_printf(out, "%s%c", *text == '|' ? "\\" : "", *text);
}

static char *row_of(const struct fate *fate, const struct cli_option *option)
{
    AUTO(buf) struct buf row = { 0 }, names = { 0 };
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const struct cli_option *namesake = cli_option_named(commands[i], option->name);
        if (!str_equal(text_in(fate, namesake), text_in(fate, option)))
            continue;
        buf_separate(&names, ", ");
        buf_puts(&names, commands[i]->name);
        count++;
    }
    buf_printf(&row, "| `--%s%s", option->name, option->arg ? " " : "");
    put_cell(&row, option->arg ?: "");
    if (option->letter)
        buf_printf(&row, "`, `-%c", option->letter);
    buf_printf(&row, "` | %s | ", count == COUNT_OF(commands) ? "all" : names.data);
    put_cell(&row, text_in(fate, option));
    buf_puts(&row, " |");
    return buf_take(&row);
}

static void add_rows(struct strv *rows, const struct fate *fate, const struct cli_option *table)
{
    for (const struct cli_option *option = table; option && option->name; option++) {
        AUTO(free) char *row = text_in(fate, option) ? row_of(fate, option) : NULL;
        if (row && !strv_contains(rows, row))
            strv_add(rows, row);
    }
}

int main(void)
{
    puts("# Options of sbatch, srun and salloc\n\n"
         "What berth does with each option of [these commands](slurm.md). Any other is an error. "
         "This page\nis the output of `build/sanitize/tests/option_page`, and a test keeps it so.");
    for (const struct fate *fate = fates; fate < fates + COUNT_OF(fates); fate++) {
        AUTO(strv) struct strv rows = { 0 };
        for (size_t i = 0; i < COUNT_OF(commands); i++)
            for (size_t table = 0; table < COUNT_OF(commands[i]->options); table++)
                add_rows(&rows, fate, commands[i]->options[table]);
        strv_sort_natural(&rows);
        printf("\n## %s\n\n%s\n\n| Option | Commands | %s |\n|---|---|---|\n", fate->title,
               fate->lead, fate->column);
        VEC_EACH(row, &rows)
            puts(*row);
    }
    return 0;
}
