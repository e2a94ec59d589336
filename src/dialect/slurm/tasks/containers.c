#include "dialect/slurm/tasks/containers.h"

#include <inttypes.h>

#include "base/file.h"
#include "cli/steps.h"
#include "dialect/slurm/cluster.h"
#include "model/mount.h"

static CLI_SETTER(add_to_list)
{
    const char *before = slurm_setting(target, option->name);
    AUTO(free) char *list = xasprintf("%s%s%s", before ?: "", before ? "," : "", value);
    return slurm_note(option, target, list, err);
}

static CLI_SETTER(set_mount_home)
{
    return slurm_note(&(struct cli_option){ "container-mount-home" }, target,
                      str_after(option->name, "no-") ? "no" : "yes", err);
}

const struct cli_option slurm_container_options[] = {
    { "container-env", 0, "NAMES", "Variables such as PATH that are not to come from the image",
      add_to_list },
    { "container-image", 0, "IMAGE",
      "Run in a container: [REGISTRY#]NAME[:TAG], or a .sqsh or .sif file that the nodes have",
      slurm_note },
    { "container-mount-home", 0, NULL, "Show your home folder in it, as is the default",
      set_mount_home },
    { "container-mounts", 0, "LIST", "Folders to show in it, each as SOURCE[:TARGET[:ro]]",
      add_to_list },
    { "container-name", 0, "NAME",
      "A name by which later steps get the same image, but not the changes made to it",
      slurm_note },
    { "container-workdir", 0, "FOLDER", "Where it starts in the container", slurm_note },
    { "no-container-mount-home", 0, NULL, "Show the job's folder, but not all of your home folder",
      set_mount_home },

    { "container-entrypoint",
      CLI_REFUSE("a command replaces the image's entry point; put that before the command") },
    { "container-entrypoint-log", CLI_ACCEPT("it matters only with --container-entrypoint") },
    { "container-readonly", CLI_ACCEPT("berth never changes an image") },
    { "container-remap-root",
      CLI_REFUSE("a container runs under your own ids; leave the option out, and install software "
                 "with a Dockerfile and `berth submit --bundle`") },
    { "container-save", 0, "FILE",
      CLI_REFUSE("berth saves no container; make a file with `apptainer build`") },
    { "container-writable",
      SLURM_IGNORE("a container is sure to be able to write only to its mounts and $TMPDIR") },
    { "no-container-entrypoint", CLI_ACCEPT("a command replaces the image's entry point") },
    { "no-container-remap-root", CLI_ACCEPT("a container runs under your own ids") },
    { 0 },
};

static const char *setting(const struct slurm_request *request, const char *option,
                           const char *variable)
{
    const char *value = slurm_setting(request, option) ?: slurm_getenv(request, variable);
    return value && *value ? value : NULL;
}

/* "[docker://][USER@][REGISTRY#]NAME[:TAG]". The user is the one in her login for the registry. */
static char *translate_name(const char *text)
{
    const char *name = strstr(text, "://") ? strstr(text, "://") + strlen("://") : text;
    size_t user = strcspn(name, "@#/:");
    if (name[user] == '@' && !str_after(name + user, "@sha256:"))
        name += user + 1;
    int length = (int)strcspn(name, "#");
    if (!name[length])
        return xstrdup(name);
    /* A first part with no dot and no port would be taken for a user of Docker Hub. */
    bool is_plain_host = (int)strcspn(name, ".:") > length && !str_after(name, "localhost#");
    return xasprintf("%.*s%s/%s", length, name, is_plain_host ? ":443" : "", name + length + 1);
}

static int set_image(struct slurm_request *request, const char *text, struct error *err)
{
    struct draft *draft = &request->draft;
    bool is_file =
        strchr("./", *text) ||
        (!strpbrk(text, ":#") && slurm_list_has(".sqsh,.squashfs,.sif", strrchr(text, '.') ?: "-"));
    AUTO(free) char *image =
        is_file ? path_join(request->submitter.folder ?: "/", text) : translate_name(text);
    draft->image_is_on_nodes = true;
    return draft_set(draft, "image", image, err);
}

/* "SOURCE[:TARGET[:FLAG+FLAG]]" */
static int add_mount(struct slurm_request *request, const char *text, struct error *err)
{
    AUTO(strv) struct strv fields = { 0 }, flags = { 0 };
    strv_split(&fields, text, ":");
    if (!fields.count || fields.count > 3 || *text == ':')
        return fail(err, -EINVAL, "'%.200s' is not SOURCE[:TARGET[:FLAGS]]", text);
    if (!strchr("./", *fields.items[0])) {
        error_set(err, "berth mounts only files and folders, and '%.80s' is not a path",
                  fields.items[0]);
        return fail_hint(err, -EINVAL, "start it with / or ./; for scratch space, use $TMPDIR");
    }
    AUTO(free) char *source = path_join(request->submitter.folder ?: "/", fields.items[0]);
    const char *target = fields.count > 1 ? fields.items[1] : source;
    /* Every container has these. */
    if (str_equal(source, target) && slurm_list_has("/dev/infiniband,/dev/shm", source))
        return 0;
    strv_split(&flags, fields.count > 2 ? fields.items[2] : "", "+");
    strv_adopt(&request->draft.program.mounts,
               xasprintf("%s:%s%s", source, target, strv_contains(&flags, "ro") ? ":ro" : ""));
    return 0;
}

static int set_mounts(struct slurm_request *request, const char *list, struct error *err)
{
    AUTO(strv) struct strv entries = { 0 };
    strv_split(&entries, list, ",");
    VEC_EACH(entry, &entries)
        TRY(add_mount(request, *entry, err));
    return mounts_check(&request->draft.program.mounts, err);
}

int slurm_settle_container(struct slurm_request *request, bool is_step, struct error *err)
{
    struct program *program = &request->draft.program;
    const char *image = setting(request, "container-image", "PYXIS_CONTAINER_IMAGE");
    const char *name = setting(request, "container-name", "PYXIS_CONTAINER_NAME");
    const char *mounts = setting(request, "container-mounts", "PYXIS_CONTAINER_MOUNTS");
    const char *folder = setting(request, "container-workdir", "PYXIS_CONTAINER_WORKDIR");
    const char *home = setting(request, "container-mount-home", "PYXIS_CONTAINER_MOUNT_HOME");
    if (image)
        TRY(set_image(request, image, err));
    if (!is_step && !program_has_image(program)) {
        if (name)
            return fail(err, -ENOTSUP,
                        "a container's name lasts only as long as its job; add --container-image");
        if (slurm_setting(request, "container-mounts"))
            slurm_warn(request, "--container-mounts is ignored: there is no --container-image");
        return 0;
    }
    int rc = set_mounts(request, mounts ?: "", err);
    if (rc < 0)
        return fail_wrap(err, rc, "--container-mounts");
    if (folder && *folder != '/')
        return fail(err, -EINVAL, "--container-workdir: '%.200s' does not start with /", folder);
    str_set(&program->image_folder, folder);
    program->image_hides_home = home && slurm_list_has("no,0,false", home);
    strv_split(&program->image_overrides,
               setting(request, "container-env", "PYXIS_CONTAINER_ENV") ?: "", ",");
    if (name)
        program->image_label = xstrndup(name, strcspn(name, ":"));
    return 0;
}

static int recall_image(struct program *program, struct api *api, const struct job_view *job,
                        struct error *err)
{
    AUTO(step_reader) struct step_reader reader = { api };
    strv_add(&reader.jobs, format_label("%" PRId64, job->id).text);
    int found;
    while ((found = step_reader_next(&reader, err)) > 0)
        if (str_equal(reader.step.image_label, program->image_label))
            str_set(&program->image, reader.step.image);
    TRY(found);
    if (!program->image)
        return fail(err, -ENOENT,
                    "no step of job %" PRId64 " has had a container '%.80s'; add "
                    "--container-image",
                    job->id, program->image_label);
    return 0;
}

static bool has_mount(const struct job_view *job, const char *text)
{
    struct error ignored; /* both lists have been checked */
    AUTO(mount) struct mount wanted = { 0 };
    mount_parse(text, &wanted, &ignored);
    VEC_EACH(each, &job->mounts) {
        AUTO(mount) struct mount own = { 0 };
        if (mount_parse(*each, &own, &ignored) == 0 && str_equal(own.source, wanted.source) &&
            str_equal(own.target, wanted.target) && own.read_only == wanted.read_only)
            return true;
    }
    return false;
}

static int check_fits_job(const struct program *program, const struct job_view *job,
                          struct error *err)
{
    bool fits = !program->image || str_equal(program->image, job->image);
    VEC_EACH(mount, &program->mounts)
        fits = fits && has_mount(job, *mount);
    if (fits)
        return 0;
    error_set(err,
              "job %" PRId64 " runs in %.200s, and its steps can have no other image or mounts",
              job->id, job->image);
    return fail_hint(
        err, -ENOTSUP,
        "give them to sbatch or salloc; or give those no image, and each srun its own");
}

int slurm_choose_container(struct slurm_request *request, struct api *api,
                           const struct job_view *job, struct error *err)
{
    struct program *program = &request->draft.program;
    if (job->image) {
        TRY(check_fits_job(program, job, err));
        str_set(&program->image, NULL);
    } else if (!program->image && program->image_label) {
        TRY(recall_image(program, api, job, err));
    } else if (!program->image && slurm_setting(request, "container-mounts")) {
        slurm_warn(request, "--container-mounts is ignored: there is no --container-image");
    }
    if (!program->image)
        strv_cleanup(&program->mounts);
    return 0;
}
