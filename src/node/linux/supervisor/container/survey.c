/* What a container is to see of the node is first looked at as the job's owner, so that it sees
 * only what she could reach without it. */
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "node/linux/supervisor/container/runtime.h"

/* Older kernels' headers lack it. */
#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

struct survey_request {
    const struct survey *survey;
    const char *folder;
    uid_t node_user;
};

/* A file system that a user has mounted can claim any owner for its files. */
static bool is_trusted(uid_t node_user, int folder, struct stat *info)
{
    struct statfs system;
    return fstat(folder, info) == 0 && (info->st_uid == 0 || info->st_uid == node_user) &&
           fstatfs(folder, &system) == 0 && system.f_type != FUSE_SUPER_MAGIC;
}

static bool stays_in_place(uid_t node_user, int parent, int child)
{
    struct stat info;
    if (!is_trusted(node_user, parent, &info))
        return false;
    return !(info.st_mode & (S_IWGRP | S_IWOTH)) ||
           ((info.st_mode & S_ISVTX) && is_trusted(node_user, child, &info));
}

/* A folder must let her in, and a file let her read it. */
static int check_access(const char *path)
{
    struct stat info;
    return stat(path, &info) < 0 ? -1 : access(path, S_ISDIR(info.st_mode) ? X_OK : R_OK);
}

/* How many bytes of `path`, which was free of links a moment ago, name its anchor. */
static size_t anchor_length(uid_t node_user, const char *path)
{
    AUTO(fd) int parent = open("/", O_PATH | O_DIRECTORY);
    size_t length = 0;
    while (path[length] && path[length + 1]) {
        AUTO(free) char *name = xstrndup(path + length + 1, strcspn(path + length + 1, "/"));
        AUTO(free) char *so_far = xstrndup(path, length + 1 + strlen(name));
        AUTO(fd) int child = openat(parent, name, O_PATH | O_NOFOLLOW);
        struct stat info;
        if (fstat(child, &info) < 0 || S_ISLNK(info.st_mode) ||
            !stays_in_place(node_user, parent, child) || check_access(so_far) < 0)
            break;
        length = strlen(so_far);
        fd_cleanup(&parent);
        parent = fd_take(&child);
    }
    return length;
}

static int64_t group_needed(const char *path)
{
    struct stat info;
    if (stat(path, &info) < 0 || info.st_uid == getuid() || info.st_gid == getgid() ||
        !group_member(info.st_gid))
        return NONE;
    mode_t open_to_all = S_ISDIR(info.st_mode) ? S_IXOTH : S_IROTH;
    return getuid() == 0 || (info.st_mode & open_to_all) ? NONE : (int64_t)info.st_gid;
}

static void put_finding(struct buf *out, uid_t node_user, const char *path)
{
    AUTO(free) char *real = realpath(path, NULL);
    int problem = !real || check_access(real) < 0 ? errno : 0;
    json_open(out, NULL, '{');
    json_put_int(out, "errno", problem);
    if (real && !problem) {
        json_put_text(out, "real", real);
        json_put_int(out, "gid", group_needed(real));
        real[anchor_length(node_user, real)] = '\0';
        json_put_text(out, "anchor", *real ? real : NULL);
    }
    json_close(out, '}');
}

static void put_groups(struct buf *out)
{
    static gid_t groups[NGROUPS_MAX + 1];
    groups[0] = getgid();
    int count = 1 + MAX(getgroups(NGROUPS_MAX, groups + 1), 0);
    json_open(out, "groups", '[');
    for (int i = 0; i < count; i++)
        if (i == 0 || groups[i] != groups[0])
            json_put_text(out, NULL, format_label("%u", groups[i]).text);
    json_close(out, ']');
}

/* As the owner. She cannot trace a process that was root's. */
static int inspect_mounts(void *context, struct error *err)
{
    const struct survey_request *request = context;
    AUTO(free) char *folder = realpath(request->folder, NULL);
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_put_int(&json, "gid", getgid());
    put_groups(&json);
    json_put_text(&json, "folder", folder ?: request->folder);
    json_open(&json, "mounts", '[');
    VEC_EACH(surveyed, &request->survey->mounts)
        put_finding(&json, request->node_user, surveyed->mount.source);
    json_close(&json, ']');
    json_close(&json, '}');
    if (fd_write_all(STDOUT_FILENO, json.data, json.length) < 0)
        return fail_errno(err, "cannot write");
    return 0;
}

static void want_own(struct survey *survey, const char *path, bool read_only,
                     enum wanted_by wanted_by)
{
    struct mount mount = { xstrdup(path), xstrdup(path), read_only };
    VEC_PUSH(&survey->mounts, (struct surveyed_mount){ mount, wanted_by });
}

static int want_listed(struct survey *survey, const struct strv *texts, enum wanted_by wanted_by,
                       struct error *err)
{
    VEC_EACH(text, texts) {
        struct mount mount;
        TRY(mount_parse(*text, &mount, err));
        VEC_PUSH(&survey->mounts, (struct surveyed_mount){ mount, wanted_by });
    }
    return 0;
}

static int list_wanted(struct survey *survey, const struct supervisor *self, struct error *err)
{
    want_own(survey, self->folder, false, WANTED_AS_FOLDER);
    if (rootless_has_home(&self->owner) && !self->launch.program.image_hides_home)
        want_own(survey, self->owner.home, false, WANTED_BY_BERTH);
    want_own(survey, self->scratch, false, WANTED_BY_BERTH);
    /* It holds the script, the kit and the socket. A mount of the socket alone would be dead once
     * the node had restarted. */
    want_own(survey, self->place->folder, true, WANTED_BY_BERTH);
    TRY(want_listed(survey, &self->launch.mounts, WANTED_BY_SITE, err));
    return want_listed(survey, &self->launch.program.mounts, WANTED_BY_JOB, err);
}

static int refuse_unreachable(const struct supervisor *self, const char *source, int number,
                              struct error *err)
{
    const char *fix = number == ENOENT ? "check the path, or use --on to pick a node that has it"
                                       : "a job can mount only what its owner can open";
    return fail(err, -number, "cannot mount %.300s on %s: %s; %s", source, self->place->node,
                strerror(number), fix);
}

/* The site's folders are for all its users and nodes, so one that is not for this job is left out,
 * as a job without an image would not find it either. */
static int keep_reachable(struct supervisor *self, const json_t *found, struct error *err)
{
    struct survey *survey = &self->container->survey;
    size_t kept = 0;
    for (size_t i = 0; i < survey->mounts.count; i++) {
        struct surveyed_mount surveyed = survey->mounts.items[i];
        const json_t *seen = json_array_get(found, i);
        surveyed.real = json_dup_text(seen, "real");
        surveyed.gid = json_get_int(seen, "gid");
        surveyed.anchor = json_dup_text(seen, "anchor");
        int problem = (int)json_get_int(seen, "errno") ?: EIO;
        if (surveyed.real) {
            survey->mounts.items[kept++] = surveyed;
            continue;
        }
        if (surveyed.wanted_by == WANTED_BY_JOB)
            return refuse_unreachable(self, surveyed.mount.source, problem, err);
        if (surveyed.wanted_by == WANTED_BY_SITE && problem == ENOENT)
            log_line("attempt %s: `mounts` names %s, which this node does not have", self->name,
                     surveyed.mount.source);
        mount_cleanup(&surveyed.mount);
    }
    survey->mounts.count = kept;
    return 0;
}

int container_survey(struct supervisor *self, struct error *err)
{
    struct survey *survey = &self->container->survey;
    TRY(list_wanted(survey, self, err));
    struct process_plan plan = rootless_plan(self, NULL, NULL);
    /* Before a long pull, rather than after it. */
    plan.folder = self->launch.program.idle ? "/" : self->folder;
    plan.work = inspect_mounts;
    plan.context = &(struct survey_request){ survey, self->folder, geteuid() };
    AUTO(buf) struct buf output = { 0 };
    AUTO(json) json_t *found = NULL;
    TRY(watch_run_tool(self, &plan, "finding its folders", &output, err));
    TRY(json_parse_object(buf_text(&output), output.length, &found, err));
    survey->gid = json_get_int(found, "gid");
    survey->folder = json_dup_text(found, "folder");
    json_read_list(json_object_get(found, "groups"), &survey->groups);
    return keep_reachable(self, json_object_get(found, "mounts"), err);
}

static bool has_group(int lifeline, gid_t wanted)
{
    static gid_t groups[NGROUPS_MAX];
    socklen_t size = sizeof groups;
    if (getsockopt(lifeline, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return true;
    for (size_t i = 0; i < size / sizeof *groups; i++)
        if (groups[i] == wanted)
            return true;
    return false;
}

int container_check_groups(const struct container *container, struct error *err)
{
    VEC_EACH(surveyed, &container->survey.mounts) {
        bool is_needed =
            surveyed->wanted_by == WANTED_AS_FOLDER || surveyed->wanted_by == WANTED_BY_JOB;
        if (!is_needed || surveyed->gid == NONE ||
            has_group(container->lifeline, (gid_t)surveyed->gid))
            continue;
        error_set(err, "%s drops the group by which its owner may open %.300s",
                  container->runtime->name, surveyed->mount.source);
        return fail_hint(err, -EACCES, "Podman keeps her groups once an admin has installed crun");
    }
    return 0;
}
