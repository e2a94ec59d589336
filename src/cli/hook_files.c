/* Hooks build their paths, as in CONF_DIR .. "/qos.conf", and open many only once a job needs them.
 * So each string is tried by itself, and in each folder that another string names. */
#include "cli/hook_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "model/hook/files.h"
#include "model/hook/lua_tokens.h"

/* Every string is tried in every folder. */
enum { MAX_FOLDERS = 64, MAX_NAME_BYTES = 1024, MAX_FOLDER_DEPTH = 16 };

struct gathering {
    char *folder, *hook;
    json_t *files, *tried;
    struct strv folders, names, modules;
    int64_t bytes;
};

static void gathering_cleanup(struct gathering *gathering)
{
    free(gathering->folder);
    free(gathering->hook);
    json_decref(gathering->files);
    json_decref(gathering->tried);
    strv_cleanup(&gathering->folders);
    strv_cleanup(&gathering->names);
    strv_cleanup(&gathering->modules);
}

static bool is_of_kind(const char *path, mode_t kind)
{
    struct stat info;
    return stat(path, &info) == 0 && (info.st_mode & S_IFMT) == kind;
}

static void note_folder(struct gathering *gathering, const char *path)
{
    AUTO(free) char *key = hook_file_key(gathering->folder, path);
    if (gathering->folders.count < MAX_FOLDERS && !str_equal(key, "/") &&
        !strv_contains(&gathering->folders, key) && is_of_kind(key, S_IFDIR))
        strv_adopt(&gathering->folders, TAKE(key));
}

/* A string may be a list of templates for package.path. */
static void note_string(struct gathering *gathering, const char *string)
{
    AUTO(strv) struct strv pieces = { 0 };
    strv_split(&pieces, string, ";");
    VEC_EACH(piece, &pieces) {
        (*piece)[strcspn(*piece, "?")] = '\0';
        note_folder(gathering, *piece);
        if (**piece && !strv_contains(&gathering->names, *piece))
            strv_add(&gathering->names, *piece);
    }
}

static void read_strings(struct gathering *gathering, const char *path, const char *text)
{
    bool follows_require = false, runs_programs = false;
    for (struct lua_token token; *text; text = token.end) {
        token = lua_token_at(text);
        AUTO(free) char *own = xstrndup(text, token.end - text);
        if (token.kind == TOKEN_WORD) {
            follows_require = str_equal(own, "require");
            runs_programs |= str_equal(own, "popen") || str_equal(own, "execute");
        }
        size_t length = strlen(own), quotes = *own == '[' ? 2 : 1;
        if (token.kind != TOKEN_STRING || length <= 2 * quotes || length > MAX_NAME_BYTES)
            continue;
        own[length - quotes] = '\0';
        note_string(gathering, own + quotes);
        if (follows_require)
            strv_add(&gathering->modules, own + quotes);
    }
    if (runs_programs)
        cli_warn("%s seems to run programs, which a hook cannot do: a job that gets as far as "
                 "io.popen or os.execute is refused",
                 path);
}

static int take_file(struct gathering *gathering, const char *key, struct error *err)
{
    if (json_object_get(gathering->files, key) || str_equal(key, gathering->hook))
        return 0;
    AUTO(buf) struct buf text = { 0 };
    TRY(file_read_text(key, MAX_HOOK_FILES_BYTES, &text, err));
    gathering->bytes += (int64_t)text.length;
    if (gathering->bytes > MAX_HOOK_FILES_BYTES ||
        json_object_size(gathering->files) == MAX_HOOK_FILES) {
        gathering->bytes -= (int64_t)text.length;
        return fail(err, -E2BIG, "with %s, the hook would have more than %d files or %s of them",
                    key, MAX_HOOK_FILES, format_size(MAX_HOOK_FILES_BYTES).text);
    }
    AUTO(buf) struct buf value = { 0 };
    json_put_text(&value, NULL, buf_text(&text));
    if (json_object_set_new(gathering->files, key, json_loads(value.data, JSON_DECODE_ANY, NULL)) <
        0)
        return fail(err, -EINVAL, "the name of %s is not UTF-8", key);
    if (hook_file_is_lua(key))
        read_strings(gathering, key, buf_text(&text));
    return 0;
}

static int take_named(struct gathering *gathering, const char *folder, const char *name, int depth,
                      struct error *err)
{
    AUTO(free) char *key = hook_file_key(folder, name);
    if (is_of_kind(key, S_IFREG) || !file_exists(key))
        return take_file(gathering, key, err);
    if (depth == MAX_FOLDER_DEPTH)
        return fail(err, -ELOOP, "%s is more than %d folders deep", key, MAX_FOLDER_DEPTH);
    AUTO(strv) struct strv names = { 0 };
    TRY(folder_read(key, &names, err));
    VEC_EACH(entry, &names)
        TRY(take_named(gathering, key, *entry, depth + 1, err));
    return 0;
}

/* The string may have meant something else, such as a log to write, so a failure only warns. */
static void try_file(struct gathering *gathering, const char *folder, const char *name,
                     const char *ending)
{
    AUTO(free) char *path = xasprintf("%s/%s%s", folder, name, ending),
                    *key = hook_file_key(gathering->folder, path);
    if (!is_of_kind(key, S_IFREG) || json_object_get(gathering->tried, key))
        return;
    json_object_set_new_nocheck(gathering->tried, key, json_true());
    struct error err;
    if (take_file(gathering, key, &err) < 0)
        cli_warn("the hook names %s, but will not be able to read it: %s", key, err.message);
}

static void try_module(struct gathering *gathering, const char *folder, const char *module)
{
    AUTO(free) char *name = xstrdup(module);
    for (char *dot = name; (dot = strchr(dot, '.'));)
        *dot = '/';
    try_file(gathering, folder, name, ".lua");
    try_file(gathering, folder, name, "/init.lua");
}

/* The lists grow meanwhile, so they are walked by position. */
static void try_strings(struct gathering *gathering)
{
    static const char *const module_folders[] = { LUA_MODULE_FOLDERS };
    for (size_t i = 0; i < gathering->names.count; i++) {
        const char *name = gathering->names.items[i];
        if (*name == '/')
            try_file(gathering, "", name, "");
        for (size_t k = 0; k < gathering->folders.count; k++) {
            try_file(gathering, gathering->folders.items[k], name, "");
            try_module(gathering, gathering->folders.items[k], name);
        }
    }
    for (size_t i = 0; i < gathering->modules.count; i++)
        for (size_t k = 0; k < COUNT_OF(module_folders); k++)
            try_module(gathering, module_folders[k], gathering->modules.items[i]);
}

static void tell_which(const json_t *files)
{
    AUTO(buf) struct buf paths = { 0 };
    const char *path;
    json_t *text;
    json_object_foreach((json_t *)files, path, text) {
        buf_separate(&paths, ", ");
        buf_puts(&paths, path);
    }
    cli_note("the hook gets these files as they are now: %s", buf_text(&paths));
}

int hook_files_gather(const char *hook_path, const char *hook_text, const struct strv *named,
                      char **ret_json, struct error *err)
{
    AUTO(free) char *here = getcwd(NULL, 0);
    AUTO(gathering) struct gathering gathering = { .hook = hook_file_key(here ?: "/", hook_path),
                                                   .files = json_object(),
                                                   .tried = json_object() };
    gathering.folder = path_parent(gathering.hook);
    strv_add(&gathering.folders, gathering.folder);
    read_strings(&gathering, hook_path, hook_text);
    VEC_EACH(name, named)
        TRY(take_named(&gathering, gathering.folder, *name, 0, err));
    size_t count;
    do {
        count = json_object_size(gathering.files);
        try_strings(&gathering);
    } while (json_object_size(gathering.files) > count);

    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    if (count) {
        tell_which(gathering.files);
        json_put_text(&json, "folder", gathering.folder);
        json_put_value(&json, "files", gathering.files);
    }
    json_close(&json, '}');
    *ret_json = buf_take(&json);
    return 0;
}
