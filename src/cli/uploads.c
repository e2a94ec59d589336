#include "cli/uploads.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/transfer.h"
#include "base/file.h"
#include "base/system.h"
#include "base/text.h"
#include "model/bundle_start.h"
#include "model/launch.h"

static int read_back(int fd, struct buf *out, struct error *err)
{
    lseek(fd, 0, SEEK_SET);
    return fd_read_all(fd, 256 * MIB, out, err);
}

/* Not by posix_spawn(), which cannot change folders before glibc 2.29. */
_Noreturn static void run_in(const char *folder, char *const words[], const int streams[3])
{
    for (int stream = 0; stream < 3; stream++)
        if (streams[stream] >= 0)
            dup2(streams[stream], stream);
    if (chdir(folder) == 0)
        execv(words[0], words);
    dprintf(STDERR_FILENO, "cannot run %s in %s: %s", words[0], folder, strerror(errno));
    _exit(127);
}

int archive_run(const char *action, const char *argument, const char *folder, int in, int out,
                struct error *err)
{
    AUTO(free) char *program = system_installed_path("lib/berth-archive");
    AUTO(fd) int complaints = memfd_create("stderr", MFD_CLOEXEC);
    lseek(in, 0, SEEK_SET);
    pid_t pid = fork();
    if (pid == 0)
        run_in(folder, (char *[]){ program, (char *)action, (char *)argument, NULL },
               (int[]){ in, out, complaints });
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return fail_errno(err, "cannot run %s", program);
    AUTO(buf) struct buf said = { 0 };
    TRY(read_back(complaints, &said, err));
    if (!WIFEXITED(status) || WEXITSTATUS(status) > 1)
        return fail(err, -EINVAL, "%s", said.length ? str_trim(said.data) : "it was killed");
    fputs(buf_text(&said), stderr);
    return WEXITSTATUS(status);
}

static void show_progress(int64_t done, int64_t total)
{
    static const char bar[] = "##############################";
    int width = sizeof bar - 1, filled = (int)(MIN(done, total) * width / MAX(total, 1));
    if (isatty(STDERR_FILENO) && total > FILE_PIECE_BYTES)
        fprintf(stderr, "\r[%-*.*s] %s of %s\033[K%s", width, filled, bar, format_size(done).text,
                format_size(total).text, done >= total ? "\n" : "");
}

static int upload(int fd, struct api *api, char **ret_hash, struct error *err)
{
    AUTO(fd) int printed = memfd_create("hash", MFD_CLOEXEC);
    AUTO(buf) struct buf hash = { 0 };
    AUTO(json) json_t *stored = NULL;
    TRY(archive_run("hash", NULL, ".", fd, printed, err));
    TRY(read_back(printed, &hash, err));
    str_set(ret_hash, buf_text(&hash));
    AUTO(free) char *path = api_path("files", buf_text(&hash), NULL);
    if (!api)
        return 0;
    TRY(api_get(api, path, &stored, err));
    if (json_get_bool(stored, "complete"))
        return 0;
    return api_upload(api, path, fd, json_get_int(stored, "size_bytes"), show_progress, err);
}

static int open_input(const char *path, struct stat *info, struct error *err)
{
    AUTO(fd) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || fstat(fd, info) < 0)
        return fail_errno(err, "cannot read it");
    if (!S_ISREG(info->st_mode) && !S_ISDIR(info->st_mode))
        return fail(err, -EINVAL, "it is neither a file nor a folder");
    return fd_take(&fd);
}

static int read_outline(int fd, struct strv *paths, struct error *err)
{
    AUTO(fd) int printed = memfd_create("outline", MFD_CLOEXEC);
    AUTO(buf) struct buf text = { 0 };
    TRY(archive_run("outline", NULL, ".", fd, printed, err));
    TRY(read_back(printed, &text, err));
    for (size_t at = 0; at < text.length; at += strlen(text.data + at) + 1)
        strv_add(paths, text.data + at);
    return 0;
}

/* Of a folder's outline, nothing else matters. */
static void note_dockerfile(const char *folder, struct strv *paths)
{
    AUTO(free) char *path = path_join(folder, "Dockerfile");
    struct stat info;
    if (lstat(path, &info) == 0 && !S_ISDIR(info.st_mode))
        strv_add(paths, "Dockerfile");
}

static bool starts_inside(const struct draft *draft, const char *top, const struct strv *paths)
{
    struct program program = draft->program;
    AUTO(strv) struct strv words = { 0 };
    strv_add_all(&words, program.command.items, program.command.count);
    /* The first lines of a list stand for all that its tasks will have in their commands. */
    if (draft->items)
        strv_add(&words, draft->items->pieces.items[0].text);
    program.command = words;
    return bundle_starts_inside(top, paths, &program, draft->payload.script);
}

/* `top` is NULL unless the bundle is an archive with all of its files in one folder. */
static int settle_start(struct draft *draft, const char *top, const struct strv *paths,
                        struct error *err)
{
    struct program *program = &draft->program;
    const char *asked = draft->bundle_start;
    if (asked && !str_equal(asked, ".") && !str_equal(asked, top))
        return fail(err, -EINVAL, "--start-in can be only '.'%s%s, not '%.200s'",
                    top ? " or its top folder, " : " for it", top ?: "", asked);
    if (asked)
        program->in_top_folder = str_equal(asked, top);
    else
        program->in_top_folder = top && starts_inside(draft, top, paths);
    return 0;
}

static int settle_bundle(struct draft *draft, struct api *api, struct error *err)
{
    struct program *program = &draft->program;
    struct stat info = { 0 };
    AUTO(fd) int fd = open_input(draft->bundle_path, &info, err);
    TRY(fd);
    AUTO(strv) struct strv paths = { 0 };
    if (S_ISDIR(info.st_mode)) {
        close(fd);
        fd = file_open_nameless(err);
        TRY(fd);
        TRY(archive_run("pack", "0", draft->bundle_path, -1, fd, err));
        note_dockerfile(draft->bundle_path, &paths);
    } else {
        TRY(read_outline(fd, &paths, err));
    }
    /* Whoever names a folder has said where the job starts. */
    AUTO(free) char *top = S_ISDIR(info.st_mode) ? NULL : bundle_top_folder(&paths);
    TRY(settle_start(draft, top, &paths, err));
    AUTO(free) char *dockerfile =
        program->in_top_folder ? path_join(top, "Dockerfile") : xstrdup("Dockerfile");
    bool lacks = !strv_contains(&paths, dockerfile);
    bool says_what_to_run =
        draft->payload.script || program->command.count || program->image || draft->items;
    program->build = !lacks && !program->image && (!says_what_to_run || draft->request.runtime);
    if (!says_what_to_run && lacks) {
        error_set(err, "it has no Dockerfile at its top, and no command is given");
        return fail_hint(err, -EINVAL, "say what to run in it, as in `-- ./run.sh`");
    }
    if (!draft->request.name && !says_what_to_run)
        draft->request.name = xstrdup(path_name(draft->bundle_path));
    str_set(&program->folder, NULL);
    return upload(fd, api, &program->bundle, err);
}

/* A name in a registry ends in none of these, and starts with neither '.' nor '/'. */
static bool names_a_file(const char *image)
{
    static char *suffixes[] = { ".sif", ".tar", ".gz", ".tgz" };
    if (strstr(image, "://"))
        return false;
    return *image == '.' || *image == '/' ||
           strv_contains_nocase(&(struct strv){ suffixes, COUNT_OF(suffixes) },
                                strrchr(image, '.') ?: "");
}

static int settle_image(struct draft *draft, struct api *api, struct error *err)
{
    struct stat info = { 0 };
    char head[64] = "";
    AUTO(fd) int fd = open_input(draft->program.image, &info, err);
    TRY(fd);
    if (pread(fd, head, sizeof head, 0) < 0)
        return fail_errno(err, "cannot read it");
    if (memmem(head, sizeof head, "SIF_MAGIC", strlen("SIF_MAGIC")) && !draft->request.runtime)
        draft->request.runtime = xstrdup("apptainer");
    return upload(fd, api, &draft->program.image_file, err);
}

int uploads_send_items(struct draft *draft, struct api *api, struct error *err)
{
    /* The controller reads a body all at once, and an uploaded list a little at a time. */
    const int64_t most_bytes_in_body = 256 * KIB;
    if (!draft->items || draft->items->bytes <= most_bytes_in_body)
        return 0;
    AUTO(fd) int fd = file_open_nameless(err);
    TRY(fd);
    VEC_EACH(piece, &draft->items->pieces)
        if (fd_write_all(fd, piece->text, strlen(piece->text)) < 0)
            return fail_errno(err, "cannot write the list to a temporary file");
    int rc = upload(fd, api, &draft->items_file, err);
    return rc < 0 ? fail_wrap(err, rc, "the list") : 0;
}

int uploads_settle(struct draft *draft, struct api *api, struct error *err)
{
    if (api)
        TRY(uploads_send_items(draft, api, err));
    const char *image = draft->program.image;
    if (draft->bundle_start && !draft->bundle_path)
        return fail(err, -EINVAL, "--start-in is for a --bundle; other jobs take --folder");
    int rc = draft->bundle_path ? settle_bundle(draft, api, err) : 0;
    if (rc < 0)
        return fail_wrap(err, rc, "the bundle %s", draft->bundle_path);
    rc = image && !draft->image_is_on_nodes && names_a_file(image) ? settle_image(draft, api, err)
                                                                   : 0;
    return rc < 0 ? fail_wrap(err, rc, "the image %s", image) : 0;
}

int results_download_from(struct api *api, const char *path, int64_t size_bytes, struct error *err)
{
    AUTO(fd) int fd = file_open_nameless(err);
    TRY(fd);
    TRY(api_download(api, path, fd, size_bytes, show_progress, err));
    return fd_take(&fd);
}

bool results_may_be_on_node(const struct job_view *job)
{
    return job->results_bytes == NONE && job->outcome && !outcome_is_unlaunched(job->outcome) &&
           job_state_named(job->state) != JOB_COMPLETED &&
           strstr(job->request ?: "", "\"portable\"");
}

int results_download(struct api *api, const struct job_view *job, char **ret_path,
                     struct error *err)
{
    AUTO(free) char *path =
        api_path("jobs", job->ref, results_may_be_on_node(job) ? "kept" : "results");
    int fd = results_download_from(api, path, job->results_bytes, err);
    if (ret_path)
        *ret_path = TAKE(path);
    return fd;
}
