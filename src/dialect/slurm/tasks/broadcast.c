#include "dialect/slurm/tasks/broadcast.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "cli/steps.h"
#include "cli/tether.h"
#include "dialect/slurm/tasks/prologs.h"

/* The file appears whole or not at all. Where nodes share the folder, one may find that another has
 * just put it there. */
static const char receiver[] =
    "target=$1 size=$2 mode=$3 time=$4 force=$5 folder=$6\n"
    "PATH=/usr/bin:/bin:$PATH\n"
    "fail() { echo \"$0: error: $BERTH_NODE: $target: $1\" >&2; exit \"${2-1}\"; }\n"
    "case $target in /*) ;; *) target=$TMPDIR/$target ;; esac\n"
    "[ ! -d \"$target\" ] || fail 'Is a directory'\n"
    "[ -z \"$folder\" ] || mkdir -p \"${target%/*}\"\n"
    "draft=$(mktemp \"${target%/*}/.sbcast.XXXXXX\") || fail 'cannot write in its folder'\n"
    "trap 'rm -f \"$draft\"' EXIT; trap 'exit 1' HUP INT TERM\n"
    "cat >\"$draft\" && [ \"$(wc -c <\"$draft\")\" -eq \"$size\" ] || fail 'the copy is "
    "incomplete'\n"
    "[ -n \"$force\" ] || [ ! -e \"$target\" ] || cmp -s \"$draft\" \"$target\" ||\n"
    "    fail 'File exists; --force replaces it' 17\n"
    "[ -z \"$time\" ] || touch -d \"@$time\" \"$draft\" || exit\n"
    "chmod \"$mode\" \"$draft\" && mv -f \"$draft\" \"$target\"";

/* A job has a TMPDIR of another name on each node, so a target in it is given from there. */
static const char *from_scratch(const char *target)
{
    const char *scratch = getenv("BERTH_JOB_ID") ? getenv("TMPDIR") : NULL;
    const char *rest = scratch && *scratch == '/' ? str_after(target, scratch) : NULL;
    return rest && *rest == '/' ? rest + strspn(rest, "/") : target;
}

static int follow(struct api *api, const struct step *step, int input, struct error *err)
{
    sigset_t before;
    sigprocmask(SIG_BLOCK, NULL, &before);
    AUTO(fd) int signals = signals_catch();
    struct label cancel =
        format_label("/steps/%" PRId64 ".%" PRId64 "/cancel", step->job, step->number);
    struct console console = {
        { input, STDOUT_FILENO, STDERR_FILENO }, signals, .api = api, .last_will = cancel.text
    };
    int rc = console_follow(&console, step, err);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return rc < 0 ? rc : console.status;
}

static int send_file(const struct broadcast *broadcast, const char *source, const char *target,
                     bool makes_folder, struct api *api, struct error *err)
{
    AUTO(fd) int input = open(source, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat info;
    if (input < 0 || fstat(input, &info) < 0)
        return fail_errno(err, "cannot open %s", source);
    if (!S_ISREG(info.st_mode))
        return fail(err, -EINVAL, "%s is not a plain file; pack a folder with tar first", source);
    AUTO(draft) struct draft draft = { 0 };
    TRY(draft_init(&draft, err));
    AUTO(free) char *path = path_join(draft.program.folder, target);
    str_set(&draft.program.folder, "/");
    ADD_WORDS(&draft.program.command, "/bin/sh", "-c", receiver, "sbcast", from_scratch(path),
              format_label("%" PRId64, (int64_t)info.st_size).text,
              format_label("%o", info.st_mode & 0777).text,
              broadcast->preserve ? format_label("%" PRId64, (int64_t)info.st_mtime).text : "",
              broadcast->force ? "yes" : "", makes_folder ? "yes" : "");
    struct step_request request = { .name = "sbcast",
                                    .required_nodes = (char *)broadcast->nodes,
                                    .overlap = true,
                                    .input_rank = NONE };
    AUTO(step) struct step step = { 0 };
    TRY(step_create(api, broadcast->job, &request, &draft, system_random_id().text, UNLIMITED,
                    &step, err));
    return follow(api, &step, input, err);
}

static bool is_excluded(const struct broadcast *broadcast, const char *library)
{
    AUTO(strv) struct strv folders = { 0 };
    strv_split(&folders, broadcast->excluded ?: "/lib,/usr/lib,/lib64,/usr/lib64", ",");
    VEC_EACH(folder, &folders) {
        const char *rest = str_after(library, *folder);
        if (rest && (*rest == '/' || rest[-1] == '/'))
            return true;
    }
    return false;
}

/* From lines such as "libm.so.6 => /lib/libm.so.6 (0x7f00)". A script has none. */
static int find_libraries(const struct broadcast *broadcast, struct strv *paths, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    AUTO(strv) struct strv lines = { 0 };
    TRY(slurm_run_here((char *[]){ "ldd", "--", (char *)broadcast->source, NULL }, environ, &text,
                       err));
    strv_split(&lines, buf_text(&text), "\n");
    VEC_EACH(line, &lines) {
        char *path = strchr(*line, '/'), *end = path ? strstr(path, " (0x") : NULL;
        if (!end)
            continue;
        *end = '\0';
        if (!is_excluded(broadcast, path))
            strv_add(paths, path);
    }
    return 0;
}

char *broadcast_library_folder(const char *target)
{
    return xasprintf("%s_libs", target);
}

int broadcast_send(const struct broadcast *broadcast, struct api *api, struct error *err)
{
    int status = send_file(broadcast, broadcast->source, broadcast->target, false, api, err);
    if (status || !broadcast->with_libraries)
        return status;
    AUTO(strv) struct strv libraries = { 0 };
    AUTO(free) char *folder = broadcast_library_folder(broadcast->target);
    TRY(find_libraries(broadcast, &libraries, err));
    for (size_t i = 0; i < libraries.count && !status; i++) {
        AUTO(free) char *target = path_join(folder, path_name(libraries.items[i]));
        status = send_file(broadcast, libraries.items[i], target, true, api, err);
    }
    return status;
}
