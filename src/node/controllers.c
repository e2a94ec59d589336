/* What a node knows of its controllers when there are several: where they are, and which is in
 * force. */
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/state.h"
#include "node/agent.h"
#include "node/membership.h"

static void use_addresses(struct dialler *dialler, const struct membership *membership)
{
    struct strv all = { 0 };
    strv_add_all(&all, membership->controllers.items, membership->controllers.count);
    VEC_EACH(address, &membership->addresses)
        if (!strv_contains(&all, *address))
            strv_add(&all, *address);
    dialler_adopt_addresses(dialler, &all);
    dialler->has_rivals = membership->controllers.count;
}

int controllers_find(struct agent *agent, const char *folder, struct error *err)
{
    agent->folder = folder;
    if (!membership_exists(folder)) {
        AUTO(free) char *state = state_folder();
        agent->dialler.socket_path = path_join(state, STATE_SOCKET);
        return 0;
    }
    TRY(membership_load(folder, &agent->membership, err));
    agent->dialler.key = xstrdup(agent->membership.key);
    use_addresses(&agent->dialler, &agent->membership);
    return 0;
}

static int check_epoch(struct agent *agent, int64_t epoch, struct error *err)
{
    if (epoch < agent->epoch)
        return fail(err, -EINVAL, "another has replaced it; if that is wrong, restart this node");
    /* The earlier one may have hung, and those who wait for it would wait for ever. */
    if (epoch > agent->epoch && agent->epoch)
        streams_free_all();
    agent->epoch = epoch;
    return 0;
}

/* The commands of a controller's machine come this way while that controller is out of order. */
static void offer_detour(const struct agent *agent, bool wanted)
{
    AUTO(free) char *state = path_parent(agent->dialler.socket_path);
    AUTO(free) char *detour = path_join(state, STATE_DETOUR),
                    *own = xasprintf(STATE_NODES "/%s/" STATE_SOCKET, agent->name);
    unlink(detour);
    if (wanted && symlink(own, detour) < 0 && errno != EEXIST)
        log_line("cannot make %s: %s", detour, strerror(errno));
}

int controllers_on_settings(struct agent *agent, const json_t *settings, struct error *err)
{
    struct membership *membership = &agent->membership;
    struct dialler *dialler = &agent->dialler;
    TRY(check_epoch(agent, json_get_int(settings, "epoch"), err));
    struct strv told = { 0 };
    json_read_list(json_object_get(settings, "controllers"), &told);
    bool same = told.count == membership->controllers.count;
    VEC_EACH(address, &told)
        same = same && strv_contains(&membership->controllers, *address);
    /* The leader is named first, and is the last that is worth trying once it has failed. */
    if (told.count) {
        strv_add(&told, told.items[0]);
        strv_remove(&told, 0);
    }
    strv_cleanup(&membership->controllers);
    membership->controllers = told;
    use_addresses(dialler, membership);
    if (dialler->socket_path && json_get_string(settings, "machine_key"))
        dialler_set_key(dialler, json_get_string(settings, "machine_key"));
    if (dialler->socket_path && !same)
        offer_detour(agent, told.count);
    else if (!same && membership_save(agent->folder, membership, err) < 0)
        log_line("%s", err->message);
    return 0;
}
