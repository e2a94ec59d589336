#include "dialect/slurm/conf.h"

#include <glob.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "dialect/slurm/faults.h"
#include "model/config.h"

enum { MOST_DEPTH = 10, MOST_FILES = 1000, MOST_SETTINGS = 500000 };

struct conf_reader {
    conf *lines;
    const char *folder;
    struct strv *faults;
    int files, settings;
};

static void clear_line(setting_list *line)
{
    VEC_EACH(setting, line) {
        free(setting->key);
        free(setting->value);
        free(setting->place);
    }
    free(line->items);
}

void conf_cleanup(conf *lines)
{
    VEC_EACH(line, lines)
        clear_line(line);
    free(lines->items);
}

bool setting_is(const struct setting *setting, const char *key)
{
    return str_equal_nocase(setting->key, key);
}

const struct setting *settings_find(const setting_list *settings, const char *key)
{
    const struct setting *found = NULL;
    VEC_EACH(setting, settings)
        found = setting_is(setting, key) ? setting : found;
    return found;
}

const char *settings_get(const setting_list *settings, const char *key)
{
    const struct setting *setting = settings_find(settings, key);
    return setting ? setting->value : NULL;
}

/* Appends a line without its comment. Returns whether it continues on the next line. */
static bool put_line(struct buf *out, const char *line)
{
    for (; *line && *line != '#'; line++) {
        line += str_after(line, "\\#") != NULL;
        buf_putc(out, *line == '\t' ? ' ' : *line);
    }
    while (out->length && out->data[out->length - 1] == ' ')
        buf_truncate(out, out->length - 1);
    bool goes_on = out->length && out->data[out->length - 1] == '\\';
    buf_truncate(out, out->length - goes_on);
    return goes_on;
}

static int split(struct conf_reader *reader, const char *text, const char *place, struct error *err)
{
    VEC_PUSH(reader->lines, (setting_list){ 0 });
    setting_list *line = &reader->lines->items[reader->lines->count - 1];
    while (*(text += strspn(text, " "))) {
        size_t key_length = strcspn(text, " =");
        const char *value = text + key_length + strspn(text + key_length, " ");
        if (*value != '=' || !key_length)
            return fail(err, -EINVAL, "'%.*s' is not KEY=VALUE", (int)MIN(strcspn(text, " "), 80),
                        text);
        /* After "Key= ", what follows is its value only if it is not another setting. */
        value++;
        const char *spaced = value + strspn(value, " ");
        value = *spaced == '"' || !memchr(spaced, '=', strcspn(spaced, " ")) ? spaced : value;
        bool quoted = *value == '"';
        value += quoted;
        size_t length = strcspn(value, quoted ? "\"" : " ");
        if (quoted && !value[length])
            return fail(err, -EINVAL, "a quote is never closed");
        if (++reader->settings > MOST_SETTINGS)
            return fail(err, -E2BIG, "there can be at most %d settings", MOST_SETTINGS);
        VEC_PUSH(line, (struct setting){ xstrndup(text, key_length), xstrndup(value, length),
                                         xstrdup(place) });
        text = value + length + quoted;
    }
    return 0;
}

static int add_line(struct conf_reader *reader, const char *text, const char *place,
                    struct error *err)
{
    int rc = split(reader, text, place, err);
    if (rc < 0)
        clear_line(&reader->lines->items[--reader->lines->count]);
    return rc;
}

static int read_file(struct conf_reader *reader, const char *path, int depth, struct error *err);

static const char *cluster_name(const conf *lines)
{
    const char *name = "";
    VEC_EACH(line, lines)
        name = settings_get(line, "ClusterName") ?: name;
    return name;
}

/* The folder may be a copy of the one that an absolute path was written for. So it is searched
 * first, for ever longer ends of the path. */
static int include(struct conf_reader *reader, const char *written, int depth, struct error *err)
{
    const char *mark = strstr(written, "%c");
    AUTO(free) char *name = mark ? xasprintf("%.*s%s%s", (int)(mark - written), written,
                                             cluster_name(reader->lines), mark + 2)
                                 : xstrdup(written);
    glob_t found = { 0 };
    for (const char *end = *name == '/' ? strrchr(name, '/') : NULL; end && !found.gl_pathc;
         end = memrchr(name, '/', end - name)) {
        AUTO(free) char *inside = path_join(reader->folder, end + 1);
        if (strpbrk(end, "*?") == NULL || end != strrchr(name, '/'))
            glob(inside, 0, NULL, &found);
    }
    AUTO(free) char *path = path_join(reader->folder, name);
    if (!found.gl_pathc)
        glob(path, 0, NULL, &found);
    int rc = found.gl_pathc ? 0 : read_file(reader, path, depth, err);
    for (size_t i = 0; i < found.gl_pathc && rc == 0; i++)
        rc = read_file(reader, found.gl_pathv[i], depth, err);
    globfree(&found);
    return rc;
}

static int read_file(struct conf_reader *reader, const char *path, int depth, struct error *err)
{
    AUTO(buf) struct buf text = { 0 }, whole = { 0 };
    struct stat info;
    if (depth > MOST_DEPTH || ++reader->files > MOST_FILES)
        return fail(err, -ELOOP,
                    "files include each other more than %d deep, or more than %d times", MOST_DEPTH,
                    MOST_FILES);
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return fail(err, -EINVAL, "%s is not a file", path);
    TRY(file_read_text(path, MAX_CONFIG_BYTES, &text, err));
    int number = 0, first = 1;
    for (char *rest = text.data, *line; rest && (line = text_next_line(&rest));) {
        number++;
        if (put_line(&whole, line) && rest && *rest)
            continue;
        AUTO(free) char *place = xasprintf("%s:%d", path_name(path), first),
                        *taken = buf_take(&whole);
        char *trimmed = str_trim(taken);
        first = number + 1;
        int rc = 0;
        if (strncasecmp(trimmed, "include ", 8) == 0)
            rc = include(reader, str_trim(trimmed + 8), depth + 1, err);
        else if (*trimmed)
            rc = add_line(reader, trimmed, place, err);
        if (rc < 0 && (rc != -ELOOP || !depth))
            error_prefix(err, "%s", place);
        TRY(faults_add(reader->faults, rc, err));
    }
    return 0;
}

int conf_read(conf *lines, const char *folder, const char *name, struct strv *faults,
              struct error *err)
{
    AUTO(free) char *path = path_join(folder, name);
    return read_file(&(struct conf_reader){ lines, folder, faults }, path, 0, err);
}
