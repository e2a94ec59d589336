/* A machine that is someone's desktop is lent only in set hours, and while she is away. */
#include "base/clock.h"
#include "base/wording/remarks.h"
#include "model/week.h"
#include "node/agent.h"

static const int64_t look_every_ms = 1000;

static const char *find_objection(const struct agent *agent)
{
    time_t now_s = clock_wall_ms() / 1000;
    struct tm local;
    tzset();
    localtime_r(&now_s, &local);
    /* The devices are read at every look, or old input would seem new when the hours begin. */
    if (agent->presence && now_s - presence_latest_s(agent->presence) < agent->owner_away_s)
        return words_of(node_owner_present);
    /* The controller has checked the text. Hours that cannot be read include no time. */
    if (agent->hours && week_includes(agent->hours, &local, &(struct error){ 0 }) != 1)
        return words_of(node_outside_hours);
    return NULL;
}

static void look(void *context)
{
    struct agent *agent = context;
    health_set_withheld(agent, find_objection(agent));
    if (agent->hours || agent->presence)
        trigger_after(agent->desktop_due, look_every_ms);
}

void desktop_configure(struct agent *agent, const char *hours, int64_t owner_away_s)
{
    if (!agent->desktop_due)
        agent->desktop_due = trigger_new(agent->loop, look, agent);
    str_set(&agent->hours, hours);
    agent->owner_away_s = owner_away_s;
    if (owner_away_s <= 0)
        presence_free(TAKE(agent->presence));
    else if (!agent->presence)
        agent->presence = presence_new();
    look(agent);
}

void desktop_close(struct agent *agent)
{
    presence_free(agent->presence);
    trigger_free(agent->desktop_due);
    free(agent->hours);
}
