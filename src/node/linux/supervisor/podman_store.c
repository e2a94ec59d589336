/* Podman's two stores, and how an image gets into them. */
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "node/linux/supervisor/podman.h"

static const int joining_tries = 5;
static const int64_t joining_pause_ms = 50, turn_pause_ms = 10;

/* Hers keeps what is pulled for her next job. An upload stays out, lest its tags replace hers. */
static enum podman_store store_of_image(const struct supervisor *self)
{
    return self->launch.program.image_file || !rootless_has_home(&self->owner) ? STORE_OF_JOB
                                                                               : STORE_OF_OWNER;
}

/* The submitter's XDG_RUNTIME_DIR may be another machine's. Without one, Podman makes do in /tmp.
 */
static void enter_store_of_owner(const struct supervisor *self, struct strv *env)
{
    struct label usual = format_label("/run/user/%u", self->owner.uid);
    const char *folder = env_get(&self->session_settings, "XDG_RUNTIME_DIR") ?: usual.text;
    if (file_exists(folder))
        env_set(env, "XDG_RUNTIME_DIR", "%s", folder);
}

static void enter_store_of_job(const struct supervisor *self, struct strv *command,
                               struct strv *env)
{
    const struct container *container = self->container;
    env_set(env, "XDG_RUNTIME_DIR", "%s", container->folder);
    env_set(env, "TMPDIR", "%s", container->folder);
    strv_adopt(command, xasprintf("--root=%s/store", container->folder));
    /* For anyone else, these follow XDG_RUNTIME_DIR. */
    if (self->owner.uid == 0) {
        strv_adopt(command, xasprintf("--runroot=%s/run", container->folder));
        strv_adopt(command, xasprintf("--tmpdir=%s/tmp", container->folder));
    }
    /* It has one id, which must own every file of the image. */
    if (self->owner.throwaway)
        ADD_WORDS(command, "--storage-driver=vfs", "--storage-opt=vfs.ignore_chown_errors=true");
    strv_add_all(command, container->options.items, container->options.count);
}

void podman_begin(const struct supervisor *self, enum podman_store store, struct strv *command,
                  struct strv *env)
{
    static const char *const settings[] = { "CONTAINERS_", "REGISTRY_AUTH_FILE", "XDG_CONFIG_HOME",
                                            "XDG_DATA_HOME", NULL };
    rootless_environment(env, self, settings);
    /* With a bus, it would have systemd move it out of the cage. */
    env_set(env, "DBUS_SESSION_BUS_ADDRESS", "unix:path=/dev/null");
    ADD_WORDS(command, self->container->program, "--cgroup-manager=cgroupfs", "--log-level=error");
    if (store == STORE_OF_JOB)
        enter_store_of_job(self, command, env);
    else
        enter_store_of_owner(self, env);
}

int podman_take_turn(struct supervisor *self, int kind)
{
    /* Several nodes on one machine share her store, and so the lock where they can. */
    bool machine_wide = geteuid() == 0 && (mkdir("/run/berth", 0700) == 0 || errno == EEXIST);
    struct label path =
        format_label("%s/podman-%u.lock", machine_wide ? "/run/berth" : "..", self->owner.uid);
    int lock = open(path.text, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    while (lock >= 0 && flock(lock, kind | LOCK_NB) < 0 && errno == EWOULDBLOCK &&
           (self->finishing || !self->result.outcome))
        watch_pause(self, turn_pause_ms);
    return lock;
}

/* A command first joins the pause process, and fails before it has done anything if that is dying
 * just then, as it is whenever the job that started it ends. */
static bool missed_pause_process(const char *said)
{
    return strstr(said, "resetting the pause process") ||
           strstr(said, "join the existing user namespace");
}

/* As the owner. A store's first command that is killed just after it has made its pause process
 * leaves a record of that which Podman never clears, and which fails every later command. */
static int forget_dead_pause_process(void *env, struct error *err)
{
    struct label fallback = format_label("/tmp/podman-run-%u", geteuid());
    AUTO(free) char *path =
        path_join(env_get(env, "XDG_RUNTIME_DIR") ?: fallback.text, "libpod/tmp/pause.pid");
    AUTO(buf) struct buf text = { 0 };
    int64_t pid;
    if (file_read(path, KIB, &text, err) == 0 &&
        parse_int(buf_text(&text), 2, INT32_MAX, &pid, err) == 0 && kill((pid_t)pid, 0) < 0)
        unlink(path);
    return 0;
}

int podman_run(struct supervisor *self, enum podman_store store, const char *const *words,
               const char *what, struct buf *output, struct error *err)
{
    AUTO(strv) struct strv command = { 0 }, env = { 0 };
    podman_begin(self, store, &command, &env);
    for (; *words; words++)
        strv_add(&command, *words);
    AUTO(fd) int turn = store == STORE_OF_OWNER ? podman_take_turn(self, LOCK_SH) : -1;
    for (int tries = 1;; tries++) {
        AUTO(buf) struct buf said = { 0 };
        struct process_plan plan = rootless_plan(self, &command, &env);
        int rc = watch_run_tool(self, &plan, what, &said, err);
        if (rc == 0 || tries == joining_tries || !missed_pause_process(buf_text(&said))) {
            if (output)
                buf_put(output, said.data, said.length);
            return rc;
        }
        watch_pause(self, tries * joining_pause_ms);
        struct process_plan repair = rootless_plan(self, NULL, NULL);
        repair.work = forget_dead_pause_process;
        repair.context = &env;
        watch_run(self, &repair, err);
    }
}

const char *podman_id_mapping(const struct account *owner)
{
    /* A throw-away id has none to spare for the image's root, so inside it is root itself. */
    return owner->uid == 0 || owner->throwaway ? "--user=0:0" : "--userns=keep-id";
}

static int load(struct supervisor *self, char **ret, struct error *err)
{
    AUTO(buf) struct buf output = { 0 };
    AUTO(free) char *archive = NULL;
    TRY(upload_uncompressed(self, &archive, err));
    int rc = PODMAN(self, STORE_OF_JOB, "loading its image", &output, err, "load", "--quiet",
                    "--input", archive);
    /* Podman's own last word is then about whichever format it tried last. */
    if (rc < 0 && strstr(buf_text(&output), "supported image formats"))
        return fail(err, rc, "Podman finds its image to be neither a Docker nor an OCI archive");
    TRY(rc);
    /* "Loaded image: NAME", or "Loaded image(s): NAME,NAME". */
    const char *line = strstr(buf_text(&output), "Loaded image");
    const char *name = line ? strstr(line, ": ") : NULL;
    if (!name)
        return fail(err, -ENOENT, "Podman found no image in its archive");
    *ret = xstrndup(name + 2, strcspn(name + 2, ",\n"));
    return 0;
}

static char *name_of_build(const struct supervisor *self)
{
    return xasprintf("localhost/berth-build:%s", self->container->name.text);
}

static int build(struct supervisor *self, const char *image, struct error *err)
{
    /* With chroot isolation the steps stay in the cage, whichever OCI runtime Podman has. */
    return PODMAN(self, store_of_image(self), "building its Dockerfile", NULL, err, "build",
                  "--isolation=chroot", "--network=host", "--layers=false", "--force-rm", "--tag",
                  image, self->folder);
}

/* Lends an image of her store to the job's, and replaces its name by its id. A container that is
 * never started keeps it from being removed meanwhile. Making one also pulls the image if need be,
 * and leaves in her store the copy with mapped ids that each job would otherwise make anew. */
static int lend(struct supervisor *self, char **image, struct error *err)
{
    struct container *container = self->container;
    AUTO(buf) struct buf output = { 0 };
    TRY(PODMAN(self, STORE_OF_OWNER, "Podman", NULL, err, "create", "--quiet", "--name",
               container->name.text, podman_id_mapping(&self->owner), "--network=none",
               "--image-volume=ignore", "--", *image, "true"));
    TRY(PODMAN(self, STORE_OF_OWNER, "Podman", &output, err, "container", "inspect",
               "--format=found\t{{.Image}}\t{{.Driver}}\t{{.StaticDir}}", container->name.text));
    AUTO(strv) struct strv found = { 0 };
    strv_split(&found, strstr(buf_text(&output), "found\t") ?: "", "\t\n");
    if (found.count < 4)
        return fail(err, -EPROTO, "Podman does not say where it keeps the image");
    str_set(image, found.items[1]);
    /* STORE/DRIVER-containers/ID/userdata */
    const char *driver = found.items[2];
    AUTO(free) char *own = path_parent(found.items[3]);
    AUTO(free) char *all = path_parent(own);
    AUTO(free) char *store = path_parent(all);
    strv_adopt(&container->options, xasprintf("--storage-driver=%s", driver));
    strv_adopt(&container->options, xasprintf("--storage-opt=%s.imagestore=%s", driver, store));
    return 0;
}

int podman_get_image(struct supervisor *self, char **ret, struct error *err)
{
    const struct program *program = &self->launch.program;
    if (program->image_file)
        return load(self, ret, err);
    AUTO(free) char *image = program->build ? name_of_build(self) : xstrdup(program->image);
    if (program->build)
        TRY(build(self, image, err));
    if (store_of_image(self) == STORE_OF_OWNER)
        TRY(lend(self, &image, err));
    *ret = TAKE(image);
    return 0;
}

int podman_release_image(struct supervisor *self, struct error *err)
{
    static const char what[] = "releasing its image";
    /* Only root can remove the files of her subordinate ids along with the scratch folder. */
    if (store_of_image(self) == STORE_OF_JOB)
        return geteuid() != 0 && self->container->folder
                   ? PODMAN(self, STORE_OF_JOB, what, NULL, err, "rmi", "--all", "--force")
                   : 0;
    TRY(PODMAN(self, STORE_OF_OWNER, what, NULL, err, "rm", "--force", "--ignore",
               self->container->name.text));
    AUTO(free) char *built = name_of_build(self);
    return self->launch.program.build
               ? PODMAN(self, STORE_OF_OWNER, what, NULL, err, "rmi", "--ignore", built)
               : 0;
}
