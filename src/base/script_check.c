#include "base/script_check.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

int script_check(const char *path, struct error *err)
{
    struct stat info;
    char line[256] = "";
    AUTO(fd) int fd =
        stat(path, &info) == 0 && S_ISREG(info.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0 || read(fd, line, sizeof line - 1) < 0 || (*line != '#' && *line != '\xef'))
        return 0;
    line[strcspn(line, "\n")] = '\0';
    bool has_mark = str_after(line, "\xef\xbb\xbf#!");
    /* These two ignore a CR after an option. */
    bool is_tolerant = strstr(line, "perl -") || strstr(line, "ruby -");
    if (!has_mark && (!str_after(line, "#!") || !strchr(line, '\r') || is_tolerant))
        return 0;
    error_set(err, "%.200s was saved with %s, so its #! line will not work", path,
              has_mark ? "a byte-order mark" : "Windows line endings");
    return fail_hint(err, -ENOEXEC, "`dos2unix %.200s` mends it", path);
}

/* The program that `sh -c LINE` starts with, or NULL for any other command. */
static char *program_in_line(char *const *words)
{
    size_t option = words[1] && str_equal(words[1], "-l") ? 2 : 1;
    if (!str_equal(words[option], "-c") || !words[option + 1])
        return NULL;
    const char *name = path_name(words[0]);
    size_t length = strlen(name);
    if (length < 2 || !str_equal(name + length - 2, "sh"))
        return NULL;
    const char *line = words[option + 1] + strspn(words[option + 1], " \t\n");
    if (*line == '\'' || *line == '"')
        return xstrndup(line + 1, strcspn(line + 1, (char[]){ *line, '\0' }));
    return xstrndup(line, strcspn(line, " \t\n;&|<>"));
}

int script_check_command(char *const *words, const char *folder, const char *search_path,
                         struct error *err)
{
    AUTO(free) char *in_line = program_in_line(words);
    const char *program = in_line ?: words[0];
    if (*program == '/')
        return script_check(program, err);
    if (folder && strchr(program, '/')) {
        AUTO(free) char *path = path_join(folder, program);
        return script_check(path, err);
    }
    AUTO(strv) struct strv folders = { 0 };
    if (search_path && !strchr(program, '/'))
        strv_split(&folders, search_path, ":");
    VEC_EACH(each, &folders) {
        AUTO(free) char *path = path_join(*each, program);
        if (file_exists(path))
            return script_check(path, err);
    }
    return 0;
}
