/* The half of command.h that reads options. */
#include <assert.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"

#define OPTIONS_EACH(option, command)                                                              \
    for (size_t table = 0; table < COUNT_OF((command)->options); table++)                          \
        for (const struct cli_option *option = (command)->options[table]; option && option->name;  \
             option++)

void cli_args_cleanup(struct cli_args *args)
{
    free(args->values.items);
    free(args->words.items);
}

const struct cli_option *cli_option_named(const struct command *command, const char *name)
{
    OPTIONS_EACH(option, command)
    if (str_equal(option->name, name))
        return option;
    return NULL;
}

struct label cli_spell(const struct cli_option *option)
{
    return format_label("%s%s", option->name[0] == '-' ? "" : "--", option->name);
}

static int find_long(const struct command *command, const char *name, const struct cli_option **ret,
                     struct error *err)
{
    if ((*ret = cli_option_named(command, name)))
        return 0;
    struct suggestion meant = { .word = name };
    OPTIONS_EACH(option, command)
    {
        suggest(&meant, option->name);
        if (!command->abbreviations || !*name || !str_after(option->name, name))
            continue;
        if (*ret)
            return fail(err, -EINVAL, "--%.80s could mean --%s or --%s", name, (*ret)->name,
                        option->name);
        *ret = option;
    }
    if (*ret)
        return 0;
    error_set(err, "unknown option --%.80s", name);
    error_set_hint(err, "--help lists the options");
    return fail_suggest(err, -EINVAL, "--", &meant);
}

static bool needs_value(const struct cli_option *option)
{
    return option->arg && (option->arg[0] != '[' || !str_equal(strchr(option->arg, ']'), "]"));
}

char *cli_spell_value(const struct cli_option *option)
{
    if (option->arg && !needs_value(option) && option->name[0] != '-')
        return xasprintf("[=%s", option->arg + 1);
    return xasprintf("%s%s", option->arg ? " " : "", option->arg ?: "");
}

/* Of an option whose value is spelt as in "[env|pe] KIND". */
static bool is_qualifier(const struct cli_option *option, const char *word)
{
    const char *spelling = option->arg ?: "";
    size_t length = strcspn(spelling, " ");
    AUTO(free) char *first = xstrndup(spelling, length);
    AUTO(strv) struct strv choices = { 0 };
    if (*first == '[' && spelling[length])
        strv_split(&choices, first, "[|]");
    return strv_contains(&choices, word);
}

/* Whether the word after an option was surely meant as its optional value. If not refused, it would
 * be taken for a script, a program or a job. */
static bool is_stray_value(const struct command *command, const struct cli_option *option,
                           const char *word)
{
    if (!word || !option->arg || needs_value(option))
        return false;
    if (*word && !word[strspn(word, "0123456789")])
        return command->options_end_at_word || str_equal(option->arg, "[N]");
    AUTO(strv) struct strv choices = { 0 };
    strv_split(&choices, option->arg, "[|]");
    return strv_contains(&choices, word);
}

/* `joined` is the value that stood in the option's own word, if any. */
static int add_value(struct cli_args *args, const struct cli_option *option, const char *joined,
                     char *const **argv, struct error *err)
{
    const char *text = joined, *next = (*argv)[1];
    if (!joined && is_stray_value(args->command, option, next)) {
        error_set(err, "--%s takes a value only after '=', and '%.80s' stands apart", option->name,
                  next);
        return fail_hint(err, -EINVAL,
                         "write --%s=%.80s; if that is not its value, put -- before it",
                         option->name, next);
    }
    if (!joined)
        text = needs_value(option) ? *++*argv : "yes";
    if (!text)
        return fail(err, -EINVAL, "%s needs a value: %s", cli_spell(option).text, option->arg);
    if (!option->arg && parse_flag(text, &(bool){ 0 }, err) < 0)
        return fail(err, -EINVAL, "--%s takes no value", option->name);
    struct cli_value value = { option, text, *argv + 1 };
    for (int more = option->more + is_qualifier(option, text); value.more_count < more;
         value.more_count++)
        if (!*++*argv)
            return fail(err, -EINVAL, "%s needs %s", cli_spell(option).text, option->arg);
    for (; option->more == CLI_ANY && (*argv)[1] && *(*argv)[1] != '-'; ++*argv)
        value.more_count++;
    VEC_PUSH(&args->values, value);
    return 0;
}

static int parse_long(struct cli_args *args, char *const **argv, struct error *err)
{
    const char *word = **argv + 2, *equals = strchr(word, '=');
    AUTO(free) char *name = xstrndup(word, strcspn(word, "="));
    args->help = args->help || str_equal(name, "help") || str_equal(name, "usage");
    args->version = args->version || str_equal(name, "version");
    if (args->help || args->version)
        return 0;
    const struct cli_option *option;
    TRY(find_long(args->command, name, &option, err));
    return add_value(args, option, equals ? equals + 1 : NULL, argv, err);
}

static const struct cli_option *find_short(const struct command *command, char letter)
{
    OPTIONS_EACH(option, command)
    if (option->letter == letter)
        return option;
    return NULL;
}

static int parse_short(struct cli_args *args, char *const **argv, struct error *err)
{
    const char *word = **argv;
    for (const char *letter = word + 1; *letter; letter++) {
        const struct cli_option *option = find_short(args->command, *letter);
        args->help = !option && str_equal(word, "-h");
        args->version = !option && str_equal(word, "-V");
        if (args->help || args->version)
            return 0;
        if (!option) {
            error_set(err, "unknown option %.80s", word);
            if (cli_option_named(args->command, word + 1))
                return fail_hint(err, -EINVAL, "did you mean '-%s'?", word);
            return fail_hint(err, -EINVAL, "--help lists the options");
        }
        if (option->arg)
            return add_value(args, option, letter[1] ? letter + 1 : NULL, argv, err);
        TRY(add_value(args, option, NULL, argv, err));
    }
    return 0;
}

/* The word may have one dash or two, and ":modifiers". A name that is cut short means the first
 * option that starts so. */
static const struct cli_option *find_abbreviated(const struct command *command, const char *word)
{
    word += word[1] == '-';
    AUTO(free) char *name = xstrndup(word, strcspn(word, ":"));
    if (command->any_case)
        str_lower(name);
    if (cli_option_named(command, name) || !name[1] || str_equal(name, "-h"))
        return cli_option_named(command, name);
    OPTIONS_EACH(option, command)
    if (str_after(option->name, name))
        return option;
    return NULL;
}

/* An optional value is the next word, unless that is an option. */
static int parse_single_dash(struct cli_args *args, char *const **argv, struct error *err)
{
    const char *word = **argv, *next = (*argv)[1];
    const struct cli_option *found = args->command->abbreviations
                                         ? find_abbreviated(args->command, word)
                                         : cli_option_named(args->command, word);
    if (found) {
        bool takes_next = found->arg && !needs_value(found) && next && *next != '-';
        const char *bare = found->arg && !needs_value(found) ? "" : NULL;
        TRY(add_value(args, found, takes_next ? *++*argv : bare, argv, err));
        args->values.items[args->values.count - 1].modifiers = str_after(strchrnul(word, ':'), ":");
        return 0;
    }
    args->help = str_equal(word, "-help") || str_equal(word, "--help") || str_equal(word, "-h");
    args->version = str_equal(word, "--version") || str_equal(word, "-version");
    if (args->help || args->version)
        return 0;
    struct suggestion meant = { .word = word };
    OPTIONS_EACH(option, args->command)
    suggest(&meant, option->name);
    error_set(err, "unknown option %.80s", word);
    error_set_hint(err, "-help lists the options");
    return strlen(word) > 3 ? fail_suggest(err, -EINVAL, "", &meant) : -EINVAL;
}

int cli_parse(struct cli_args *args, char *const *argv, struct error *err)
{
    bool only_words = false;
    args->argv = argv;
    for (; *argv && !args->help && !args->version; argv++) {
        if (only_words || (*argv)[0] != '-' || !(*argv)[1]) {
            VEC_PUSH(&args->words, *argv);
            only_words = only_words || args->command->options_end_at_word;
        } else if (str_equal(*argv, "--")) {
            args->dashes = !args->words.count;
            only_words = true;
        } else if (args->command->single_dashes) {
            TRY(parse_single_dash(args, &argv, err));
        } else if ((*argv)[1] == '-') {
            TRY(parse_long(args, &argv, err));
        } else {
            TRY(parse_short(args, &argv, err));
        }
    }
    return 0;
}

const char *cli_text(const struct cli_args *args, const char *name)
{
    const struct cli_option *option = cli_option_named(args->command, name);
    assert(option);
    const char *text = NULL;
    VEC_EACH(value, &args->values)
        if (value->option == option)
            text = value->text;
    return text;
}

char *cli_take_secret(const struct cli_args *args, const char *name)
{
    char *given = (char *)cli_text(args, name), *copy = xstrdup(given);
    if (given)
        memset(given, '*', strlen(given));
    return copy;
}

bool cli_flag(const struct cli_args *args, const char *name)
{
    bool flag = false;
    struct error ignored; /* cli_parse() has checked a flag's value, and any other counts as no */
    parse_flag(cli_text(args, name) ?: "no", &flag, &ignored);
    return flag;
}

/* Puts the option's name before an error in its value. */
static int blame_option(const struct cli_args *args, const char *name, int rc, struct error *err)
{
    if (rc < 0)
        error_prefix(err, "%s", cli_spell(cli_option_named(args->command, name)).text);
    return rc;
}

int cli_int(const struct cli_args *args, const char *name, int64_t min, int64_t max, int64_t *ret,
            struct error *err)
{
    const char *text = cli_text(args, name);
    if (!text)
        return 0;
    return blame_option(args, name, parse_int(text, min, max, ret, err), err);
}

int cli_duration(const struct cli_args *args, const char *name, int64_t *ret_s, struct error *err)
{
    const char *text = cli_text(args, name);
    if (!text)
        return 0;
    return blame_option(args, name, parse_duration(text, ret_s, err), err);
}

int cli_apply(const struct cli_args *args, void *target, struct error *err)
{
    VEC_EACH(value, &args->values) {
        const struct cli_option *option = value->option;
        if (!option->set)
            continue;
        AUTO(buf) struct buf text = { 0 };
        buf_puts(&text, value->text);
        for (int i = 0; i < value->more_count; i++)
            buf_printf(&text, " %s", value->more[i]);
        int rc = option->set(option, target, option->more ? text.data : value->text, err);
        if (rc < 0)
            return fail_wrap(err, rc, "%s", cli_spell(option).text);
    }
    return 0;
}

int cli_apply_line(const char *line, const struct command *command, void *target, struct error *err)
{
    AUTO(strv) struct strv words = { 0 };
    AUTO(cli_args) struct cli_args args = { .command = command };
    TRY(text_split_words(line, &words, err));
    TRY(cli_parse(&args, words.count ? words.items : (char *[]){ NULL }, err));
    if (args.words.count)
        return fail(err, -EINVAL, "'%.80s' is not an option", args.words.items[0]);
    VEC_EACH(value, &args.values)
        if (!value->option->set)
            return fail(err, -EINVAL, "%s belongs on the command line",
                        cli_spell(value->option).text);
    return cli_apply(&args, target, err);
}

char *cli_list(const struct cli_args *args, const char *name)
{
    AUTO(buf) struct buf list = { 0 };
    VEC_EACH(value, &args->values) {
        if (!str_equal(value->option->name, name))
            continue;
        buf_separate(&list, ",");
        buf_puts(&list, value->text);
    }
    return cli_text(args, name) ? buf_take(&list) : NULL;
}

CLI_SETTER(cli_accept)
{
    return 0;
}

CLI_SETTER(cli_ignore)
{
    cli_warn("%s is ignored: %s", cli_spell(option).text, option->data);
    return 0;
}

CLI_SETTER(cli_refuse)
{
    return fail(err, -ENOTSUP, "%s", option->data);
}
