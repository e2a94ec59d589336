#include "controller/privilege.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

/* Debian and systemd both leave this range alone. */
static const uid_t first_unused_id = 60600, last_unused_id = 61100;

static int choose_ids(uid_t present_owner, uid_t *uid, gid_t *gid, struct error *err)
{
    const struct passwd *account = getpwnam("berth");
    if (account && account->pw_uid) {
        *uid = account->pw_uid;
        *gid = account->pw_gid;
        return 0;
    }
    for (uid_t id = MAX(present_owner, first_unused_id); id <= last_unused_id; id++) {
        *uid = *gid = id;
        if (!getpwuid(id) && !getgrgid(id))
            return 0;
    }
    error_set(err, "there is no account for the controller to run as");
    return fail_hint(err, -ENOENT, "make one with `useradd --system berth`");
}

int privilege_drop_into(const char *folder, struct error *err)
{
    struct stat info;
    umask(077);
    TRY(folder_make(folder, 0700, err));
    if (chdir(folder) < 0 || stat(".", &info) < 0)
        return fail_errno(err, "cannot enter %s", folder);
    if (geteuid() != 0)
        return 0;
    uid_t uid;
    gid_t gid;
    TRY(choose_ids(info.st_uid <= last_unused_id ? info.st_uid : 0, &uid, &gid, err));
    AUTO(strv) struct strv names = { 0 };
    if (info.st_uid != uid)
        folder_list(".", &names);
    strv_add(&names, ".");
    VEC_EACH(name, &names)
        if (lchown(*name, uid, gid) < 0)
            return fail_errno(err, "cannot hand %s/%s to user %u", folder, *name, uid);
    if (setgroups(0, NULL) < 0 || setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
        return fail_errno(err, "cannot become user %u", uid);
#ifdef __SANITIZE_ADDRESS__
    prctl(PR_SET_DUMPABLE, 1); /* the leak check traces its own process */
#endif
    return 0;
}
