/* Docker follows a mount's path as root, some time after we have looked at it. So a folder is shown
 * by mounting its anchor: the deepest folder on its path that only root could swap for another.
 * The owner can enter the anchor, and beneath it the kernel checks her rights as it does outside.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "node/linux/supervisor/docker.h"

struct survey {
    const struct supervisor *self;
    uid_t node_user;
};

void docker_owner_cleanup(struct docker_owner *owner)
{
    strv_cleanup(&owner->groups);
    free(owner->folder);
    mount_list_cleanup(&owner->mounts);
}

/* A file system that a user has mounted can claim any owner for its files. */
static bool is_trusted(const struct survey *survey, int folder, struct stat *info)
{
    struct statfs system;
    return fstat(folder, info) == 0 && (info->st_uid == 0 || info->st_uid == survey->node_user) &&
           fstatfs(folder, &system) == 0 && system.f_type != FUSE_SUPER_MAGIC;
}

static bool stays_in_place(const struct survey *survey, int parent, int child)
{
    struct stat info;
    if (!is_trusted(survey, parent, &info))
        return false;
    return !(info.st_mode & (S_IWGRP | S_IWOTH)) ||
           ((info.st_mode & S_ISVTX) && is_trusted(survey, child, &info));
}

/* How many bytes of `path`, which was free of links a moment ago, name its anchor. */
static size_t anchor_length(const struct survey *survey, const char *path)
{
    AUTO(fd) int parent = open("/", O_PATH | O_DIRECTORY);
    size_t length = 0;
    while (path[length] && path[length + 1]) {
        AUTO(free) char *name = xstrndup(path + length + 1, strcspn(path + length + 1, "/"));
        AUTO(fd) int child = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
        if (child < 0 || !stays_in_place(survey, parent, child) ||
            faccessat(child, ".", X_OK, 0) < 0)
            break;
        length += 1 + strlen(name);
        fd_cleanup(&parent);
        parent = fd_take(&child);
    }
    return length;
}

/* One that she cannot reach is left out. Only a path that is not of her choosing may `keep_name`,
 * which shows it where its links would lead her to expect it. */
static void put_mount(struct buf *out, const struct survey *survey, const char *path,
                      bool keep_name, bool read_only)
{
    AUTO(free) char *real = realpath(path, NULL);
    size_t length = real ? anchor_length(survey, real) : 0;
    if (!length)
        return;
    bool whole = !real[length];
    real[length] = '\0';
    json_open(out, NULL, '{');
    json_put_text(out, "source", real);
    json_put_text(out, "target", whole && keep_name ? path : real);
    json_put_bool(out, "read_only", whole && read_only);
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

/* As the owner, in the job's folder. She cannot trace a process that was root's. */
static int look_around(void *context, struct error *err)
{
    const struct survey *survey = context;
    const struct supervisor *self = survey->self;
    AUTO(free) char *folder = getcwd(NULL, 0);
    if (!folder)
        return fail_errno(err, "cannot find the folder %s", self->folder);
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_put_int(&json, "gid", getgid());
    put_groups(&json);
    json_put_text(&json, "folder", folder);
    json_open(&json, "mounts", '[');
    put_mount(&json, survey, folder, false, false);
    put_mount(&json, survey, self->owner.home, true, false);
    put_mount(&json, survey, self->scratch, true, false);
    put_mount(&json, survey, self->place->folder, true, true);
    json_close(&json, ']');
    json_close(&json, '}');
    return fd_write_all(STDOUT_FILENO, json.data, json.length) < 0 ? fail_errno(err, "cannot write")
                                                                   : 0;
}

int docker_survey(struct supervisor *self, struct docker_owner *owner, struct error *err)
{
    struct process_plan plan = rootless_plan(self, NULL, NULL);
    plan.folder = self->folder;
    plan.work = look_around;
    plan.context = &(struct survey){ self, geteuid() };
    AUTO(buf) struct buf output = { 0 };
    AUTO(json) json_t *found = NULL;
    TRY(watch_run_tool(self, &plan, "finding its folders", &output, err));
    TRY(json_parse_object(buf_text(&output), output.length, &found, err));
    owner->gid = json_get_int(found, "gid");
    json_read_list(json_object_get(found, "groups"), &owner->groups);
    owner->folder = xstrdup(json_get_string(found, "folder"));
    if (!owner->folder)
        return fail(err, -EILSEQ, "Docker cannot use a folder whose name is not UTF-8");
    JSON_EACH(mount, json_object_get(found, "mounts")) {
        const char *source = json_get_string(mount, "source");
        const char *target = json_get_string(mount, "target");
        if (source && target)
            mount_list_add(&owner->mounts, source, target, json_get_bool(mount, "read_only"));
    }
    return 0;
}

/* A message that carries the three standard streams. */
struct parcel {
    struct msghdr message;
    struct iovec data;
    char byte;
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(3 * sizeof(int))];
};

static struct cmsghdr *parcel_init(struct parcel *parcel)
{
    *parcel = (struct parcel){ .data = { &parcel->byte, 1 } };
    parcel->message = (struct msghdr){ .msg_iov = &parcel->data,
                                       .msg_iovlen = 1,
                                       .msg_control = parcel->space,
                                       .msg_controllen = sizeof parcel->space };
    return (struct cmsghdr *)parcel->space;
}

static int send_streams(void *context, struct error *err)
{
    static const int streams[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
    struct parcel parcel;
    struct cmsghdr *header = parcel_init(&parcel);
    *header = (struct cmsghdr){ CMSG_LEN(sizeof streams), SOL_SOCKET, SCM_RIGHTS };
    memcpy(CMSG_DATA(header), streams, sizeof streams);
    return sendmsg(*(int *)context, &parcel.message, 0) < 0
               ? fail_errno(err, "cannot pass on its files")
               : 0;
}

int docker_open_streams(struct supervisor *self, const struct process_plan *job, int streams[3],
                        struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return fail_errno(err, "cannot make a socket");
    AUTO(fd) int ours = ends[0], theirs = ends[1];
    struct process_plan plan = *job;
    plan.terminal = false;
    plan.work = send_streams;
    plan.context = &theirs;
    TRY(watch_run(self, &plan, err));
    struct parcel parcel;
    const struct cmsghdr *header = parcel_init(&parcel);
    if (recvmsg(ours, &parcel.message, MSG_CMSG_CLOEXEC) < 0 ||
        header->cmsg_len != CMSG_LEN(3 * sizeof(int)))
        return fail(err, -EINTR, "it was ended as it opened its files");
    memcpy(streams, CMSG_DATA(header), 3 * sizeof(int));
    for (int stream = 0; stream < 3; stream++)
        if (!job->paths[stream])
            fd_cleanup(&streams[stream]);
    return 0;
}
