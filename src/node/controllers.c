/* Where the controllers are, when there are several. */
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "node/agent.h"
#include "node/membership.h"

static int check_epoch(struct agent *agent, int64_t epoch, struct error *err)
{
    if (epoch < agent->epoch)
        return fail(err, -ESTALE,
                    "it has been replaced by another; if that is wrong, restart this node");
    /* The earlier controller may have hung, and then those who wait for it would wait for ever. */
    if (epoch > agent->epoch && agent->epoch)
        streams_free_all();
    agent->epoch = epoch;
    return 0;
}

int controllers_on_settings(struct agent *agent, const json_t *settings, struct error *err)
{
    struct dialler *dialler = &agent->dialler;
    TRY(check_epoch(agent, json_get_int(settings, "epoch"), err));
    AUTO(strv) struct strv told = { 0 };
    json_read_list(json_object_get(settings, "controllers"), &told);
    const char *machine_key = json_get_string(settings, "machine_key");
    dialler->has_rivals = told.count;
    if (!told.count || (!dialler->key && !machine_key))
        return 0;
    dialler->key = dialler->key ?: xstrdup(machine_key);
    /* The leader comes first, and is the last worth trying once it has failed. */
    strv_add(&told, told.items[0]);
    strv_remove(&told, 0);
    bool is_news = dialler_learn(dialler, &told);
    if (is_news && agent->on_new_controllers)
        agent->on_new_controllers(agent);
    return 0;
}
