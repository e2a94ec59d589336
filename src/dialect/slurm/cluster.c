#include "dialect/slurm/cluster.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>

#include "base/clock.h"

bool slurm_list_has(const char *list, const char *text)
{
    if (!list)
        return true;
    AUTO(strv) struct strv items = { 0 };
    strv_split(&items, list, ",");
    return strv_contains_nocase(&items, text ?: "");
}

int slurm_connect(struct api *api, const char *clusters, char **name, struct error *err)
{
    TRY(api_discover(api, err));
    clusters = clusters ?: getenv("SLURM_CLUSTERS");
    if (!clusters || !*clusters)
        return 0;
    AUTO(json) json_t *about = NULL;
    TRY(api_get(api, "/cluster", &about, err));
    const char *own = json_get_string(about, "name");
    if (!slurm_list_has(clusters, own) && !slurm_list_has(clusters, "all") &&
        !str_equal(clusters, "-1"))
        return fail(err, -ENOENT, "this is the cluster '%s', and it knows no '%.80s'", own,
                    clusters);
    if (name)
        *name = xstrdup(own);
    return 0;
}

char *slurm_controller_host(const json_t *about)
{
    const char *address = json_get_string(about, "listen") ?: "";
    return xstrndup(address, (strrchr(address, ':') ?: strchrnul(address, ':')) - address);
}

int64_t slurm_number_for(const char *first, const char *second)
{
    /* Above the ids that Slurm fixes. */
    static const int64_t least = 10000;
    unsigned of_first, of_second = 0;
    HASH_FNV(first, strlen(first), of_first);
    if (second)
        HASH_JEN(second, strlen(second), of_second);
    return least + (of_first ^ of_second) % (INT32_MAX - least);
}

int64_t slurm_level_id(const char *name)
{
    return str_equal(name, USUAL_LEVEL) ? 1 : slurm_number_for(name, NULL);
}

struct identity {
    struct label user, uid, gid, group;
};

/* A listing asks for each of its jobs, and each look-up may go to a directory service. */
static const struct identity *identity_of(const char *user)
{
    static struct identity known[256];
    user = user ?: "";
    struct identity *entry = &known[slurm_number_for(user, NULL) % COUNT_OF(known)];
    if (*entry->uid.text && str_equal(entry->user.text, user))
        return entry;
    *entry = (struct identity){ format_label("%.47s", user), { "N/A" }, { "N/A" }, { "N/A" } };
    const struct passwd *account = getpwnam(user);
    if (!account)
        return entry;
    entry->uid = format_label("%u", account->pw_uid);
    entry->gid = format_label("%u", account->pw_gid);
    const struct group *group = getgrgid(account->pw_gid);
    entry->group = group ? format_label("%s", group->gr_name) : entry->gid;
    return entry;
}

struct label slurm_user_id(const char *user)
{
    return identity_of(user)->uid;
}

struct label slurm_group_id(const char *user)
{
    return identity_of(user)->gid;
}

struct label slurm_group_name(const char *user)
{
    return identity_of(user)->group;
}

int slurm_iterate(const struct cli_args *args,
                  int (*list)(const struct cli_args *args, struct error *err), struct error *err)
{
    int64_t pause_s = 0;
    TRY(cli_int(args, "iterate", 1, DAY_S, &pause_s, err));
    for (;; clock_sleep_ms(pause_s * 1000)) {
        TRY(list(args, err));
        if (!pause_s || puts("") < 0 || fflush(stdout) == EOF)
            return 0;
    }
}
