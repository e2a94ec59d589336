/* Commands and their options. One table drives parsing, --help and suggestions. */
#pragma once

#include "base/error.h"
#include "base/str.h"
#include "base/units.h"

struct cli_option {
    const char *name; /* one that starts with '-' is typed as it stands, as in -pe */
    char letter;
    const char *arg;  /* what its value is called; NULL for a flag, and "[...]" if it is optional */
    const char *help; /* NULL hides it */
    /* For cli_apply(). A flag that is given bare has the value "yes". */
    int (*set)(const struct cli_option *option, void *target, const char *value, struct error *err);
    const char *data; /* for `set` */
    /* Values that follow the first; `set` gets them all, with blanks between. CLI_ANY takes those
     * up to the next option. */
    int more;
};

struct cli_value {
    const struct cli_option *option;
    const char *text;
    char *const *more;
    int more_count;
    const char *modifiers; /* what followed a colon, as in -af:lr */
};

/* A parsed command line. It borrows the text that it was parsed from. */
struct cli_args {
    const struct command *command;
    VEC(struct cli_value) values;
    VEC(char *) words;
    bool dashes; /* "--" came before the first word */
    bool help, version;
    char *const *argv; /* as it was typed, less the program */
};

enum { CLI_ANY = -1 };

struct command {
    const char *name, *summary;
    const char *usage; /* what follows the options */
    const char *details, *examples;
    const struct cli_option *options[6]; /* tables, each ending in an empty row */
    int min_words, max_words;
    bool options_end_at_word; /* the first word starts a command line of its own */
    const char *version;      /* what --version and -V print, in place of berth's own */
    bool abbreviations;       /* a long option may be cut short */
    bool single_dashes;       /* all of its options' names start with '-' */
    bool any_case;            /* with both of those, it may also be typed in any case */
    bool makes_changes;       /* so it finishes its work even if nobody reads what it prints */
    /* Returns the exit status, or an error. */
    int (*run)(const struct cli_args *args, struct error *err);
    const struct command *const *subcommands; /* ends in NULL */
};

#define CLI_JSON                                                                                   \
    {                                                                                              \
        "json", .help = "Print the API's own objects"                                              \
    }

void cli_args_cleanup(struct cli_args *args);
/* `args->command` must be set. `argv` ends in NULL. */
int cli_parse(struct cli_args *args, char *const *argv, struct error *err);
const struct cli_option *cli_option_named(const struct command *command, const char *name);

/* The last value of an option, or NULL. */
const char *cli_text(const struct cli_args *args, const char *name);
/* A copy of that. The original is blanked, so that the list of processes does not show it. */
char *cli_take_secret(const struct cli_args *args, const char *name);
bool cli_flag(const struct cli_args *args, const char *name);
/* These leave `*ret` alone if the option was not given. */
int cli_int(const struct cli_args *args, const char *name, int64_t min, int64_t max, int64_t *ret,
            struct error *err);
int cli_duration(const struct cli_args *args, const char *name, int64_t *ret_s, struct error *err);
/* Calls the setter of each option given, in order. */
int cli_apply(const struct cli_args *args, void *target, struct error *err);
/* The same for a line of a file, which may hold nothing but options that have setters. */
int cli_apply_line(const char *line, const struct command *command, void *target,
                   struct error *err);
/* Every value of an option that may be repeated, joined by commas; or NULL. */
char *cli_list(const struct cli_args *args, const char *name);
/* "--cpus" or "-pe". */
struct label cli_spell(const struct cli_option *option);
/* What follows that in help, as it must be typed: " N", "[=N]", or nothing for a flag. */
char *cli_spell_value(const struct cli_option *option);

#define CLI_SETTER(name)                                                                           \
    int name(const struct cli_option *option, void *target, const char *value, struct error *err)
/* For another scheduler's options that berth does not act on. The `data` of each says why. */
CLI_SETTER(cli_accept); /* berth does so anyway */
CLI_SETTER(cli_ignore); /* with a warning */
CLI_SETTER(cli_refuse); /* the result would change without it */
#define CLI_ACCEPT(why) .set = cli_accept, .data = why
#define CLI_IGNORE(why) .set = cli_ignore, .data = why
#define CLI_REFUSE(why) .set = cli_refuse, .data = why

/* Runs a program, prints any error, and returns the exit status. `argv` lacks the program. */
int cli_main(const struct command *command, char *const *argv);
/* Prints "WHO: warning: ..." to stderr. */
PRINTF(1, 2) void cli_warn(const char *format, ...);
/* Prints one line with control characters made visible, for text that came from others. */
PRINTF(1, 2) void cli_say(const char *format, ...);
PRINTF(1, 2) void cli_note(const char *format, ...); /* the same on stderr, after "WHO: " */
void cli_report(const struct error *err);

/* help.c */
void cli_put_help(struct buf *out, const struct command *command, const char *path);
/* What follows the command's name in a line of usage. */
void cli_put_usage(struct buf *out, const struct command *command);
/* man_page.c */
void cli_put_man_page(struct buf *out, const struct command *command);
/* complete.c: a line for each way to finish the last of `words`, which end in NULL. */
void cli_put_completions(struct buf *out, const struct command *command, char *const *words);
