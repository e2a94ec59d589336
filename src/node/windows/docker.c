/* A job's Linux container. Only the node may talk to Docker, so the client runs as the node, with
 * the node's variables, and nothing of the user's is ever taken for one of its options. */
#include <inttypes.h>

#include "base/file.h"
#include "base/system.h"
#include "base/text.h"
#include "base/wording/endings.h"
#include "node/image.h"
#include "node/system.h"
#include "node/windows/supervisor.h"

#include <shlobj.h>

#define WORK "/work"
#define SCRATCH "/scratch"

static const int64_t order_patience_ms = 30000;

char *docker_find_program(void)
{
    /* The PATH may have folders that a user can write. */
    static const struct {
        int known;
        const char *relative;
    } places[] = { { CSIDL_PROGRAM_FILES, "Docker/Docker/resources/bin" },
                   { CSIDL_PROGRAM_FILES, "Docker" },
                   { CSIDL_SYSTEM, "" } };
    char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(places) && !found; i++) {
        AUTO(free) char *folder = path_in_known_folder(places[i].known, places[i].relative);
        found = command_find("docker.exe", folder);
    }
    return found;
}

void runtimes_probe(struct strv *runtimes)
{
    AUTO(free) char *docker = docker_find_program();
    if (docker)
        strv_add(runtimes, "docker");
}

int be_repack(char **words)
{
    struct error err;
    return role_end(image_repack(words[0], strtoll(words[1], NULL, 10), STDOUT_FILENO, &err), &err);
}

#define CLIENT(self, ...) ((char *const[]){ (self)->docker, __VA_ARGS__, NULL })

static int ask(struct supervisor *self, const char *what, char *const *words, json_t **ret,
               struct error *err)
{
    AUTO(fd) int out = process_open_collector(err);
    AUTO(buf) struct buf text = { 0 };
    TRY(out);
    TRY(watch_run_tool(self, &(struct tool){ what, words, -1, out }, err));
    lseek(out, 0, SEEK_SET);
    TRY(fd_read_all(out, 16 * MIB, &text, err));
    return json_parse_object(buf_text(&text), text.length, ret, err);
}

/* For use in the middle of a wait. */
static void instruct(char *const *words)
{
    AUTO(handle) HANDLE family = process_new_family(), process = NULL;
    struct error err;
    if (process_spawn(&(struct spawn){ words, { -1, -1, -1 }, .family = family }, &process, &err) ==
        0)
        process_has_ended(process, order_patience_ms, &(DWORD){ 0 });
}

static struct label tag_of_upload(const struct supervisor *self)
{
    return format_label(IMAGE_UPLOADS ":%s", strrchr(self->container.text, '-') + 1);
}

static int load_image(struct supervisor *self, char *tag, struct error *err)
{
    struct label limit = format_label("%" PRId64, self->launch.max_unpacked_bytes);
    AUTO(free) char *folder = NULL;
    AUTO(fd) int upload = bundle_download(self, "image", err);
    TRY(upload);
    TRY(scratch_add_folder(self, "oci", &folder, err));
    TRY(bundle_unpack(self, "unpacking its image", "unpack", upload, folder, err));
    fd_cleanup(&upload);
    AUTO(fd) int repacked = process_open_collector(err);
    TRY(repacked);
    TRY(watch_run_tool(self,
                       &(struct tool){ "unpacking its image",
                                       ROLE_WORDS(ROLE_REPACK, tag, limit.text), -1, repacked,
                                       folder },
                       err));
    lseek(repacked, 0, SEEK_SET);
    return watch_run_tool(
        self, &(struct tool){ "loading its image", CLIENT(self, "load", "--quiet"), repacked, -1 },
        err);
}

/* Returns a folder of settings in which the client finds none of the node's logins. With no login
 * at all in them, it would turn to Windows' store of credentials. */
static char *settings_without_logins(const struct supervisor *self, struct error *err)
{
    AUTO(free) char *path = path_join(self->root, "config.json");
    int rc = file_replace(path, "{\"auths\":{\"none.invalid\":{}}}", 0600, err);
    return rc < 0 ? NULL : path_native(self->root);
}

static int pull_image(struct supervisor *self, char *name, struct error *err)
{
    AUTO(free) char *folder = settings_without_logins(self, err);
    if (!folder)
        return -EIO;
    char *const *words = CLIENT(self, "--config", folder, "pull", "--quiet", "--", name);
    return watch_run_tool(self, &(struct tool){ "pulling its image", words, -1, -1 }, err);
}

/* Docker's store also holds the images of whoever uses the machine. */
static int admit_image(struct supervisor *self, const json_t *image, const char *name,
                       struct error *err)
{
    if (image_is_shared(image))
        return 0;
    AUTO(free) char *folder = settings_without_logins(self, err);
    if (!folder)
        return -EIO;
    const json_t *digests = json_object_get(image, "RepoDigests");
    JSON_EACH(each, digests) {
        AUTO(free) char *digest = xstrdup(json_string_value(each) ?: "");
        char *const *words = CLIENT(self, "--config", folder, "manifest", "inspect", "--", digest);
        if (watch_run_tool(self, &(struct tool){ "asking its registry", words, -1, -1 }, err) == 0)
            return 0;
    }
    return image_refuse_unshared(image, name, err);
}

static int get_image(struct supervisor *self, json_t **ret, struct error *err)
{
    const struct program *program = &self->launch.program;
    struct label tag = tag_of_upload(self);
    char *name = program->image_file ? tag.text : program->image;
    char *const *inspect = CLIENT(self, "image", "inspect", "--format={{json .}}", "--", name);
    if (program->image_file) {
        TRY(load_image(self, name, err));
        return ask(self, "finding its image", inspect, ret, err);
    }
    TRY(image_check_name(name, err));
    if (ask(self, "finding its image", inspect, ret, err) < 0) {
        TRY(pull_image(self, name, err));
        return ask(self, "finding its image", inspect, ret, err);
    }
    TRY(image_check_public(*ret, name, err));
    return admit_image(self, *ret, name, err);
}

/* The client's file has a line for each, and would fill in one that has no value from its own. */
static int write_variables(const struct strv *env, const char *path, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    VEC_EACH(entry, env) {
        size_t name = strcspn(*entry, "= \t#"), length = strlen(*entry);
        if (name && (*entry)[name] == '=' && !strpbrk(*entry, "\r\n") && length < 60 * KIB &&
            utf8_valid_prefix(*entry, length) == length)
            buf_printf(&text, "%s\n", *entry);
    }
    return file_replace(path, buf_text(&text), 0600, err);
}

static int add_environment(const struct supervisor *self, struct strv *words, struct error *err)
{
    AUTO(strv) struct strv env = { 0 };
    AUTO(free) char *path = path_join(self->root, "variables"), *native = path_native(path);
    environment_for_job(&env, self, true);
    job_gpus_describe(self->gpus, &env, true);
    const char *uuids = job_gpus_are_nvidia(self->gpus) ? env_get(&env, "BERTH_GPU_UUIDS") : NULL;
    if (uuids)
        strv_adopt(words, xasprintf("--gpus=\"device=%s\"", uuids));
    else
        env_set(&env, "NVIDIA_VISIBLE_DEVICES", "void");
    env_set(&env, "HOME", SCRATCH);
    env_set(&env, "TMPDIR", SCRATCH);
    /* Docker's init then passes a signal to the command's children too. */
    env_set(&env, "TINI_KILL_PROCESS_GROUP", "1");
    ADD_WORDS(words, "--env-file", native);
    return write_variables(&env, path, err);
}

static void add_limits(const struct supervisor *self, struct strv *words)
{
    const struct share *share = launch_share(&self->launch);
    strv_adopt(words, xasprintf("--shm-size=%" PRId64, share->memory_bytes));
    if (!self->confined)
        return;
    strv_adopt(words, xasprintf("--memory=%" PRId64, share->memory_bytes));
    strv_adopt(words, xasprintf("--memory-swap=%" PRId64, share->memory_bytes));
    /* Unlike --cpus, this may be more than Docker's virtual machine has. */
    strv_adopt(words, xasprintf("--cpu-quota=%" PRId64, share->cpus * 100000));
    if (self->launch.max_processes > 0)
        strv_adopt(words, xasprintf("--pids-limit=%" PRId64, self->launch.max_processes));
}

static void add_mount(struct strv *words, const char *folder, const char *target)
{
    AUTO(free) char *native = path_native(folder);
    strv_adopt(words, xasprintf("--mount=type=bind,\"source=%s\",target=%s", native, target));
}

static int add_command(const struct supervisor *self, const char *image, struct strv *words,
                       struct error *err)
{
    const struct launch *launch = &self->launch;
    AUTO(strv) struct strv command = { 0 };
    if (launch->payload.script)
        TRY(command_write_script(self, "job", launch->payload.script, err));
    launch_put_command(&command, launch, launch->payload.script ? SCRATCH "/job" : NULL);
    if (command.count)
        strv_adopt(words, xasprintf("--entrypoint=%s", command.items[0]));
    ADD_WORDS(words, "--", image);
    if (command.count)
        strv_add_all(words, command.items + 1, command.count - 1);
    return 0;
}

int docker_prepare(struct supervisor *self, struct strv *command, struct error *err)
{
    if (self->launch.program.build || !(self->docker = docker_find_program()))
        return fail(err, -ENOENT, "%s", words_of(ended_runtime_gone));
    if (self->launch.program.mounts.count)
        return fail(err, -ENOTSUP,
                    "a Windows node mounts no folders; send the files with --bundle, or ask for "
                    "--platform linux");
    self->container = format_label("berth-%s-%.12s", self->name, system_random_id().text);
    TRY(spool_note(self->name, "container", format_label("\"%s\"", self->container.text).text,
                   err));
    AUTO(json) json_t *image = NULL;
    TRY(get_image(self, &image, err));
    if (!str_equal(json_get_string(image, "Os"), "linux"))
        return fail(err, -ENOEXEC,
                    "its image is not for Linux, and berth runs no Windows containers");

    AUTO(strv) struct strv words = { 0 };
    ADD_WORDS(&words, self->docker, "create", "--name", self->container.text, "--interactive",
              "--init", "--user=65534:65534", "--cap-drop=ALL", "--security-opt=no-new-privileges",
              "--log-driver=none", "--no-healthcheck", "--workdir=" WORK);
    add_mount(&words, self->folder, WORK);
    add_mount(&words, self->scratch, SCRATCH);
    add_limits(self, &words);
    TRY(add_environment(self, &words, err));
    /* By id, which is what was checked, whatever its name has come to mean. */
    TRY(add_command(self, json_get_string(image, "Id") ?: "", &words, err));
    TRY(watch_run_tool(self, &(struct tool){ "making its container", words.items, -1, -1 }, err));
    ADD_WORDS(command, self->docker, "start", "--attach", "--interactive", self->container.text);
    return 0;
}

void docker_signal(const struct supervisor *self, int64_t signal)
{
    struct label option = format_label("--signal=%" PRId64, signal);
    instruct(CLIENT(self, "kill", option.text, (char *)self->container.text));
}

void docker_set_paused(const struct supervisor *self, bool paused)
{
    instruct(CLIENT(self, paused ? "pause" : "unpause", (char *)self->container.text));
}

int docker_check(struct supervisor *self, struct error *err)
{
    AUTO(json) json_t *state = NULL;
    TRY(ask(self, "asking Docker how it ended",
            CLIENT(self, "container", "inspect", "--format={{json .State}}", self->container.text),
            &state, err));
    const char *problem = json_get_string(state, "Error") ?: "";
    int64_t limit_bytes = launch_share(&self->launch)->memory_bytes;
    if (json_get_bool(state, "OOMKilled"))
        result_set_outcome(&self->result, OUTCOME_OUT_OF_MEMORY,
                           phrase_of(ended_at_memory_limit, .limit_bytes = limit_bytes).text);
    if (*problem)
        return fail(err, -ECHILD, "Docker: %s", problem);
    if (!str_equal(json_get_string(state, "Status"), "exited"))
        return fail(err, -ECHILD, "Docker's client ended before its container did");
    return 0;
}

void docker_remove(struct supervisor *self)
{
    if (!self->docker)
        return;
    struct label tag = tag_of_upload(self);
    instruct(CLIENT(self, "rm", "--force", "--volumes", self->container.text));
    if (self->launch.program.image_file)
        instruct(CLIENT(self, "rmi", tag.text));
}
