/* From a job's attributes to its folder, its program, its image and the files that travel. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/script_check.h"
#include "dialect/htcondor/proposal.h"
#include "dialect/htcondor/values.h"
#include "model/hardware/abilities.h"
#include "model/transfer/names.h"
#include "model/transfer/urls.h"

/* Some of a path is filled in on the machine. */
static bool is_unfinished(const char *path)
{
    return strstr(path, "$$(");
}

static int fail_path(struct error *err, const char *key, const char *path)
{
    int rc = fail_errno(err, "%s: cannot use %.300s", key, path);
    const char *dollar = strchr(path, '$'), *name = dollar ? dollar + 1 + (dollar[1] == '{') : NULL;
    int length = name ? (int)strcspn(name, "/}.-") : 0;
    if (length)
        error_set_hint(err, "a submit file does not expand $%.*s; write $ENV(%.*s)", length, name,
                       length, name);
    else if (strstr(path, "/~"))
        error_set_hint(err, "a submit file does not expand ~; write $ENV(HOME)");
    return rc;
}

static int check_program(const char *path, struct error *err)
{
    char first;
    AUTO(fd) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    /* A program can be one that its user may run and not read. */
    if (fd < 0 ? access(path, X_OK) < 0 : read(fd, &first, 1) < 0)
        return fail_path(err, "executable", path);
    int rc = script_check(path, err);
    return rc < 0 ? fail_wrap(err, rc, "executable") : 0;
}

static int settle_folder(struct proposal *job, struct error *err)
{
    struct program *program = &job->draft.program;
    AUTO(free) char *folder = text_of(job, "Iwd"), *log = text_of(job, "UserLog");
    program->folder = path_join(job->here, folder ?: "");
    AUTO(free) char *inside = xasprintf("%s/.", program->folder);
    if (access(inside, X_OK) < 0)
        return fail_path(err, "initialdir", program->folder);
    ad_set_string(&job->given, "Iwd", program->folder);
    if (!log)
        return 0;
    program->event_log = path_join(program->folder, log);
    ad_set_string(&job->given, "UserLog", program->event_log);
    AUTO(free) char *parent = path_parent(program->event_log);
    if (access(file_exists(program->event_log) ? program->event_log : parent, W_OK) < 0)
        return fail_path(err, "log", program->event_log);
    return 0;
}

static int settle_streams(struct proposal *job, struct error *err)
{
    static const char *const streams[][2] = { { "In", "input" },
                                              { "Out", "output" },
                                              { "Err", "error" } };
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        AUTO(free) char *path = text_of(job, streams[i][0]) ?: xstrdup("/dev/null");
        AUTO(buf) struct buf pattern = { 0 };
        for (const char *at = path; *at; at++) {
            if (*at == '%')
                buf_putc(&pattern, '%');
            buf_putc(&pattern, *at);
        }
        TRY(draft_set(&job->draft, streams[i][1], buf_text(&pattern), err));
    }
    return 0;
}

static bool is_of_container_universe(const struct proposal *job)
{
    return given(job, "ContainerImage") || given(job, "DockerImage");
}

/* A folder cannot be uploaded, and what is in CVMFS is on every node that has that. */
static bool is_on_the_nodes(const struct proposal *job, const char *path)
{
    struct stat info;
    return (given(job, "TransferContainer") && !is_true(job, "TransferContainer")) ||
           str_after(path, "/cvmfs/") || (stat(path, &info) == 0 && S_ISDIR(info.st_mode));
}

/* An image may be named as it would land among the inputs. NULL if it is none of them. */
static char *find_image_among_inputs(const struct proposal *job, const char *image)
{
    AUTO(free) char *list = text_of(job, "TransferInput");
    AUTO(strv) struct strv inputs = { 0 };
    condor_split_list(list ?: "", ",", &inputs);
    VEC_EACH(input, &inputs) {
        AUTO(free) char *name = is_url(*input) ? url_file_name(*input) : xstrdup(path_name(*input));
        if (str_equal(name, str_after(image, "./") ?: image))
            return xstrdup(*input);
    }
    return NULL;
}

static bool is_opened_by_runtime(const char *image)
{
    return str_after(image, "docker-archive:") || str_after(image, "docker-daemon:") ||
           str_after(image, "oci-archive:") || str_after(image, "oci:");
}

static int settle_image(struct proposal *job, struct error *err)
{
    AUTO(free) char *image = text_of(job, "ContainerImage") ?: text_of(job, "DockerImage");
    /* Many pools are set up to run a job in the image that this attribute names. */
    if (!image && given(job, "SingularityImage"))
        image = text_of(job, "SingularityImage");
    if (str_equal(image, ""))
        str_set(&image, NULL);
    if (!image && job->needs_image)
        return fail(err, -EINVAL, "its universe needs a docker_image or a container_image");
    if (!image && (is_true(job, "WantDocker") || is_true(job, "WantContainer")))
        proposal_warn(job, "+WantDocker", "no docker_image or container_image is given");
    if (!image)
        return 0;
    if (given(job, "ContainerTargetDir"))
        abilities_add(&job->draft.request.abilities, ABILITY_IMAGE_OPTIONS);
    const char *reference = str_after(image, "docker://");
    if (reference || given(job, "DockerImage"))
        return draft_set(&job->draft, "image", reference ?: image, err);
    AUTO(free) char *input = find_image_among_inputs(job, image);
    if (input)
        str_set(&image, input);
    if (str_after(image, "oras://") || str_after(image, "library://") ||
        str_after(image, "shub://")) {
        job->draft.request.runtime = xstrdup("apptainer");
    } else if (is_url(image) && !url_program(image) && !is_opened_by_runtime(image)) {
        error_set(err, "container_image: berth cannot fetch %.200s", image);
        return fail_hint(err, -ENOTSUP, "download it, and name that file");
    }
    AUTO(free) char *path = path_join(job->draft.program.folder, image),
                    *url = xasprintf("file://%s", path);
    if (!is_url(image) && is_on_the_nodes(job, path))
        return draft_set(&job->draft, "image", url, err);
    return draft_set(&job->draft, "image", file_exists(path) ? path : image, err);
}

static int settle_program(struct proposal *job, struct error *err)
{
    struct program *program = &job->draft.program;
    bool in_image = is_of_container_universe(job);
    AUTO(free) char *named = text_of(job, "Cmd");
    if (!in_image && !named)
        return fail(err, -EINVAL, "no executable is given");
    ad_set_string(&job->given, "Cmd", named ?: "");
    if (!named)
        return 0;
    bool travels = given(job, "TransferExecutable") ? is_true(job, "TransferExecutable")
                                                    : !in_image || *named != '/';
    AUTO(free) char *path = in_image && !travels ? xstrdup(named) : path_join(job->here, named);
    if (travels && !is_unfinished(path))
        TRY(check_program(path, err));
    AUTO(strv) struct strv arguments = program->command;
    program->command = (struct strv){ 0 };
    strv_add(&program->command, path);
    strv_add_all(&program->command, arguments.items, arguments.count);
    program->transfer.program = travels;
    ad_set_string(&job->given, "Cmd", path);
    return 0;
}

static int add_renames(struct transfer *transfer, const char *text, struct error *err)
{
    AUTO(strv) struct strv pairs = { 0 };
    condor_split_list(text, ";", &pairs);
    VEC_EACH(pair, &pairs) {
        char *equals = strchr(*pair, '=');
        if (!equals)
            return fail(err, -EINVAL, "transfer_output_remaps: '%.200s' is not NAME = PATH", *pair);
        *equals = '\0';
        char *name = str_trim(*pair);
        for (size_t length = strlen(name); length && name[length - 1] == '/';)
            name[--length] = '\0';
        strv_adopt(&transfer->renames,
                   xasprintf("%s=%s", transfer->keep_paths ? name : path_name(name),
                             str_trim(equals + 1)));
    }
    return 0;
}

/* In HTCondor a file replaces an earlier one of the same name, where berth would refuse both. */
static void drop_replaced_inputs(struct proposal *job)
{
    struct program *program = &job->draft.program;
    struct strv *inputs = &program->transfer.inputs;
    AUTO(json) json_t *later = json_object();
    for (size_t i = inputs->count; i-- > 0;) {
        const char *input = inputs->items[i];
        const char *name = transfer_landing_name(input, program->transfer.keep_paths);
        const char *winner = json_get_string(later, name);
        if (!winner) {
            json_object_set_new_nocheck(later, name, json_string_nocheck(input));
            continue;
        }
        AUTO(free) char *path = path_join(program->folder, input),
                        *other = path_join(program->folder, winner);
        struct stat own, others;
        if (stat(path, &own) < 0 || stat(other, &others) < 0 || !S_ISREG(own.st_mode) ||
            own.st_ino == others.st_ino)
            continue;
        AUTO(free) char *why = xasprintf("%.200s takes the place of %.200s", winner, input);
        proposal_warn(job, "one of transfer_input_files", why);
        strv_remove(inputs, i);
    }
}

static int settle_transfer(struct proposal *job, struct error *err)
{
    struct transfer *transfer = &job->draft.program.transfer;
    bool on_eviction = str_equal(given(job, "WhenToTransferOutput"), "\"ON_EXIT_OR_EVICT\"");
    if (!given(job, "ShouldTransferFiles"))
        ad_set_string(&job->given, "ShouldTransferFiles", on_eviction ? "YES" : "IF_NEEDED");
    AUTO(free) char *when = text_of(job, "ShouldTransferFiles"),
                    *inputs = text_of(job, "TransferInput"),
                    *outputs = text_of(job, "TransferOutput"),
                    *renames = text_of(job, "TransferOutputRemaps");
    if (str_equal_nocase(when, "NO")) {
        AUTO(free) char *remote = text_of(job, "RemoteIwd");
        transfer->program = false;
        if (remote && *remote == '/')
            str_set(&job->draft.program.folder, remote);
        if ((inputs && *inputs) || (outputs && *outputs))
            return fail(err, -EINVAL,
                        "files to transfer are named, but should_transfer_files is NO");
        return 0;
    }
    if (given(job, "RemoteIwd") && !str_equal(given(job, "RemoteIwd"), given(job, "Iwd")))
        proposal_warn(job, "remote_initialdir", "it counts only if should_transfer_files is NO");
    transfer->keep_paths = is_true(job, "PreserveRelativePaths");
    if (!given(job, "WhenToTransferOutput"))
        ad_set_string(&job->given, "WhenToTransferOutput", "ON_EXIT");
    bool always = str_equal_nocase(when, "YES") || is_of_container_universe(job);
    transfer->when = xstrdup(always ? TRANSFER_ALWAYS : TRANSFER_IF_NEEDED);
    transfer->only_listed = outputs;
    if (str_equal(given(job, "WhenToTransferOutput"), "\"ON_SUCCESS\""))
        abilities_add(&job->draft.request.abilities, ABILITY_TRANSFER_RULES);
    transfer->live_log = is_true(job, "StreamOut") || is_true(job, "StreamErr");
    condor_split_list(inputs ?: "", ",", &transfer->inputs);
    AUTO(free) char *public = text_of(job, "PublicInputFiles"),
                    *destination =
                        text_of(job, "OutputDestination") ?: text_of(job, "OutputDirectory");
    condor_split_list(public ?: "", ",", &transfer->inputs);
    /* The node fetches the image anyway. */
    for (size_t i = transfer->inputs.count; i-- > 0;)
        if (image_url_is_fetched(transfer->inputs.items[i]) &&
            str_equal(transfer->inputs.items[i], job->draft.program.image))
            strv_remove(&transfer->inputs, i);
    if (always)
        drop_replaced_inputs(job);
    condor_split_list(outputs ?: "", ",", &transfer->outputs);
    if (destination)
        env_set(&transfer->renames, ".", "%s", destination);
    return add_renames(transfer, renames ?: "", err);
}

static void add_input(struct proposal *job, const char *path)
{
    struct transfer *transfer = &job->draft.program.transfer;
    if (transfer->when)
        strv_add(&transfer->inputs, path);
}

/* It travels with the inputs, and the node names it in the job's variables. */
static int settle_credential(struct proposal *job, const char *attribute, const char *key,
                             struct error *err)
{
    struct program *program = &job->draft.program;
    AUTO(free) char *named = text_of(job, attribute);
    if (!named)
        return 0;
    AUTO(free) char *path = path_join(program->folder, named);
    if (access(path, R_OK) < 0)
        return fail_path(err, key, path);
    ad_set_string(&job->given, attribute, path);
    add_input(job, path);
    return 0;
}

/* The first argument names the class to run. Its files may have travelled, or be where they are. */
static int settle_java(struct proposal *job, struct error *err)
{
    struct program *program = &job->draft.program;
    AUTO(free) char *jars = text_of(job, "JarFiles"), *options = text_of(job, "JavaVMArgs");
    AUTO(strv) struct strv files = { 0 }, words = program->command;
    AUTO(buf) struct buf class_path = { 0 };
    program->command = (struct strv){ 0 };
    strv_add(&files, words.items[0]);
    condor_split_list(jars ?: "", ",", &files);
    buf_putc(&class_path, '.');
    VEC_EACH(file, &files) {
        AUTO(free) char *path = path_join(program->folder, *file), *parent = path_parent(path);
        bool is_class = str_equal(strrchr(path, '.'), ".class");
        buf_printf(&class_path, ":%s:%s", is_class ? "." : path_name(path),
                   is_class ? parent : path);
        if (file != files.items || program->transfer.program)
            add_input(job, path);
    }
    program->transfer.program = false;
    env_set(&program->variables, "CLASSPATH", "%s", class_path.data);
    strv_add(&program->command, "java");
    TRY(condor_split_arguments(options ?: "", &program->command, err));
    strv_add_all(&program->command, words.items + 1, words.count - 1);
    return 0;
}

/* A noop_job exits at once, and touches none of its files. */
static int settle_nothing(struct proposal *job, struct error *err)
{
    struct program *program = &job->draft.program;
    struct label line = format_label("exit %" PRId64, job_ad_int(&job->ad, "NoopJobExitCode"));
    strv_cleanup(&program->command);
    ADD_WORDS(&program->command, "/bin/sh", "-c", line.text);
    program->transfer.when = xstrdup(TRANSFER_IF_NEEDED);
    return draft_set(&job->draft, "output", "/dev/null", err);
}

int proposal_settle_files(struct proposal *job, struct error *err)
{
    TRY(settle_folder(job, err));
    if (is_true(job, "IsNoopJob"))
        return settle_nothing(job, err);
    TRY(settle_image(job, err));
    TRY(settle_program(job, err));
    TRY(settle_streams(job, err));
    TRY(settle_transfer(job, err));
    TRY(settle_credential(job, "x509userproxy", "x509userproxy", err));
    TRY(settle_credential(job, "ScitokensFile", "scitokens_file", err));
    bool is_java = job_ad_int(&job->ad, "JobUniverse") == UNIVERSE_JAVA;
    return is_java && job->draft.program.command.count ? settle_java(job, err) : 0;
}
