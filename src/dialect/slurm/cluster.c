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

struct label slurm_user_id(const char *user)
{
    const struct passwd *account = getpwnam(user ?: "");
    return account ? format_label("%u", account->pw_uid) : format_label("N/A");
}

struct label slurm_group_id(const char *user)
{
    const struct passwd *account = getpwnam(user ?: "");
    return account ? format_label("%u", account->pw_gid) : format_label("N/A");
}

struct label slurm_group_name(const char *user)
{
    const struct passwd *account = getpwnam(user ?: "");
    const struct group *group = account ? getgrgid(account->pw_gid) : NULL;
    return group ? format_label("%s", group->gr_name) : slurm_group_id(user);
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
