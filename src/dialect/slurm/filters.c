#include "dialect/slurm/filters.h"

#include "base/clock.h"
#include "cli/jobs.h"
#include "dialect/slurm/values.h"

/* Slurm lists a job for this long after it has ended, and tools count on its going. */
static const int64_t listed_after_end_ms = 5 * MINUTE_S * 1000;

/* `data` is the listing's parameter. */
const struct cli_option slurm_filter_options[] = {
    { "account", 'A', "NAMES", "Only jobs of these accounts", .data = "account" },
    { "name", 'n', "NAMES", "Only jobs with these names", .data = "name" },
    { "nodelist", 'w', "NODES", "Only jobs on these nodes", .data = "node" },
    { "partition", 'p', "QUEUES", "Only jobs in these queues", .data = "queue" },
    { "user", 'u', "NAMES", "Only jobs of these users", .data = "user" },
    { "me", .help = "Only your own jobs" },
    { "states", 't', "STATES", "Only jobs in these states, or `all`" },
    { 0 },
};

int slurm_put_filters(struct buf *path, struct api *api, const struct cli_args *args,
                      struct error *err)
{
    for (const struct cli_option *option = slurm_filter_options; option->data; option++)
        api_put_query(path, option->data, cli_text(args, option->name));
    AUTO(free) char *me = NULL;
    if (cli_flag(args, "me"))
        TRY(caller_name(api, &me, err));
    api_put_query(path, "user", me);
    if (!cli_text(args, "states"))
        return 1;
    AUTO(buf) struct buf states = { 0 };
    TRY(slurm_translate_states(cli_text(args, "states"), &states, err));
    api_put_query(path, "state", states.data);
    api_put_query(path, "ended_since_ms",
                  format_milli((clock_wall_ms() - listed_after_end_ms) * 1000).text);
    return states.length > 0;
}
