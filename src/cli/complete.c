/* What a shell offers for the Tab key. With no offer, it falls back on file names. */
#include "cli/command.h"

static void offer(struct buf *out, const char *word, const char *typed)
{
    if (str_after(word, typed))
        buf_printf(out, "%s\n", word);
}

void cli_put_completions(struct buf *out, const struct command *command, char *const *words)
{
    for (; words[0] && words[1]; words++) {
        const struct command *const *each = command->subcommands;
        while (each && *each && !str_equal((*each)->name, *words))
            each++;
        if (each && *each)
            command = *each;
        else if (str_equal(*words, "--"))
            return;
    }
    const char *typed = *words ?: "";
    for (const struct command *const *each = command->subcommands; each && *each; each++)
        offer(out, (*each)->name, typed);
    for (size_t i = 0; *typed == '-' && i < COUNT_OF(command->options) && command->options[i]; i++)
        for (const struct cli_option *option = command->options[i]; option->name; option++)
            if (option->help)
                offer(out, cli_spell(option).text, typed);
}
