#include "model/transfer/names.h"

#include "base/file.h"
#include "base/wording/requests.h"
#include "model/transfer/urls.h"

struct landing {
    const char *name, *path;
};

typedef VEC(struct landing) landings;

const char *transfer_landing_name(const char *path, bool keep_paths)
{
    bool kept = keep_paths && *path != '/' && !strstr(path, "../");
    const char *name = kept ? path : path_name(path);
    return str_equal(name, ".") || str_equal(name, "..") ? "" : name;
}

const char *transfer_stream_path(const struct transfer *transfer, const char *path)
{
    return env_get(&transfer->renames, path_name(path)) ?: path;
}

const char *transfer_find_rename(const struct strv *renames, const char *name, const char **rest)
{
    VEC_EACH(rename, renames) {
        size_t length = strcspn(*rename, "=");
        if (strncmp(*rename, name, length) == 0 && (!name[length] || name[length] == '/')) {
            *rest = name + length + (name[length] == '/');
            return *rename + length + 1;
        }
    }
    *rest = name;
    return env_get(renames, ".");
}

bool transfer_needs_own_folder(const struct transfer *transfer)
{
    return transfer_has_urls(transfer) || env_get(&transfer->renames, ".");
}

static void add_landing(landings *all, const char *path, bool keep_paths)
{
    const char *name = transfer_landing_name(path, keep_paths);
    if (*name)
        VEC_PUSH(all, (struct landing){ name, path });
}

static int compare_landings(const void *a, const void *b)
{
    const struct landing *x = a, *y = b;
    return strcmp(x->name, y->name) ?: strcmp(x->path, y->path);
}

/* The path from the root, less any "." and doubled slashes. */
static char *spell_plainly(const char *folder, const char *path)
{
    AUTO(free) char *whole = path_join(folder, path);
    AUTO(strv) struct strv parts = { 0 };
    struct buf plain = { 0 };
    strv_split(&parts, whole, "/");
    VEC_EACH(part, &parts)
        if (!str_equal(*part, "."))
            buf_printf(&plain, "/%s", *part);
    return buf_take(&plain);
}

static int check_landings(landings *all, const char *folder, bool are_inputs, struct error *err)
{
    VEC_SORT(all, compare_landings);
    for (size_t i = 1; i < all->count; i++) {
        const struct landing *first = &all->items[i - 1], *second = &all->items[i];
        if (!str_equal(first->name, second->name))
            continue;
        AUTO(free) char *one = spell_plainly(folder, first->path),
                        *other = spell_plainly(folder, second->path);
        if (str_equal(one, other))
            continue;
        if (are_inputs)
            return fail_as(err, inputs_collide, .first = first->path, .second = second->path,
                           .name = first->name);
        return fail_as(err, outputs_collide, .first = first->path, .second = second->path,
                       .name = first->name);
    }
    return 0;
}

int transfer_check_names(const struct program *program, struct error *err)
{
    const struct transfer *transfer = &program->transfer;
    TRY(program_check_urls(program, err));
    /* A job that may run in place is told only if it comes to a transfer. */
    if (!str_equal(transfer->when, TRANSFER_ALWAYS))
        return 0;
    AUTO(vec) landings inputs = { 0 }, outputs = { 0 };
    AUTO(strv) struct strv fetched = { 0 };
    VEC_EACH(path, &transfer->inputs) {
        if (is_url(*path)) {
            strv_adopt(&fetched, url_file_name(*path));
            VEC_PUSH(&inputs, (struct landing){ fetched.items[fetched.count - 1], *path });
        } else {
            add_landing(&inputs, *path, transfer->keep_paths);
        }
    }
    VEC_EACH(path, &transfer->outputs)
        add_landing(&outputs, *path, transfer->keep_paths);
    TRY(check_landings(&inputs, program->folder, true, err));
    return check_landings(&outputs, program->folder, false, err);
}
