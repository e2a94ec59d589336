/* berth shell. */
#include <unistd.h>

#include "base/text.h"
#include "cli/sleep.h"
#include "cli/terminal.h"
#include "client/commands.h"

static const struct cli_option options[] = {
    { "pty", .help = "Give a command a terminal too" },
    { 0 },
};

static void on_signal(int number)
{
    terminal_signal = number;
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(buf) struct buf line = { 0 }, path = { 0 };
    for (size_t i = 1; i < args->words.count; i++) {
        buf_separate(&line, " ");
        text_put_quoted(&line, args->words.items[i]);
    }
    AUTO(terminal) struct terminal terminal = { .reads_input = true, .job = args->words.items[0] };
    terminal.pty = cli_flag(args, "pty") || (!line.length && isatty(STDIN_FILENO));
    AUTO(free) char *base = api_path("jobs", args->words.items[0], "shell");
    buf_puts(&path, base);
    api_put_query(&path, "command", line.data);
    if (terminal.pty)
        api_put_query(&path, "terminal", getenv("TERM") ?: "dumb");
    TRY(api_discover(&api, err));
    TRY(job_wake_own(&api, args->words.items[0], err));
    TRY(api_call(&api, &(struct api_call){ "GET", path.data, .once = true, .upgrade = true }, NULL,
                 err));
    signal(SIGTERM, on_signal);
    terminal_connect(&terminal);
    TRY(terminal_pump(&terminal, &api, err));
    if (terminal_signal)
        return 128 + terminal_signal;
    if (!terminal.ended)
        return fail(err, -ECONNRESET, "the connection to the job was lost");
    return terminal.status;
}

const struct command shell_command = {
    .name = "shell",
    .summary = "Open a terminal inside one of your running jobs",
    .usage = "JOB [-- COMMAND...]",
    .details = "It has the job's folder, limits and GPUs, and the variables that the job started "
               "with. It ends with the job. For a job in an image it is inside the container.",
    .examples = "berth shell 12\nberth shell 12 -- nvidia-smi",
    .options = { options },
    .min_words = 1,
    .max_words = CLI_ANY,
    .run = run,
};
