#include "controller/features/portal.h"

#include "base/file.h"
#include "base/log.h"
#include "base/system.h"

/* Inline styles are allowed because the terminal emulator creates them as it runs. */
static const char policy[] = "default-src 'self'; style-src 'self' 'unsafe-inline'; "
                             "img-src 'self' blob: data:; frame-ancestors 'none'; base-uri 'none'; "
                             "form-action 'self'; object-src 'none'";

struct asset {
    char *name;
    struct buf contents;
    UT_hash_handle hh;
};

void portal_load(struct controller *ctl)
{
    AUTO(free) char *folder = system_installed_path("share/berth/portal");
    AUTO(strv) struct strv names = { 0 };
    folder_list(folder, &names);
    VEC_EACH(name, &names) {
        AUTO(free) char *path = path_join(folder, *name);
        struct asset *asset = NEW(struct asset);
        struct error err;
        asset->name = xstrdup(*name);
        if (file_read(path, 16 * MIB, &asset->contents, &err) < 0)
            log_line("the portal will not work: %s", err.message);
        HASH_ADD_KEYPTR(hh, ctl->assets, asset->name, strlen(*name), asset);
    }
}

void portal_close(struct controller *ctl)
{
    HASH_EACH(asset, ctl->assets) {
        HASH_DEL(ctl->assets, asset);
        buf_cleanup(&asset->contents);
        free(asset->name);
        free(asset);
    }
}

static const struct asset *find_asset(const struct controller *ctl, const char *name,
                                      const char *suffix)
{
    AUTO(free) char *key = xasprintf("%s%s", name, suffix);
    struct asset *asset;
    HASH_FIND_STR(ctl->assets, key, asset);
    return asset;
}

static const char *type_of(const char *name)
{
    static const char *const types[][2] = {
        { ".html", "text/html; charset=utf-8" },
        { ".js", "text/javascript; charset=utf-8" },
        { ".css", "text/css; charset=utf-8" },
        { ".svg", "image/svg+xml" },
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (str_equal(strrchr(name, '.'), types[i][0]))
            return types[i][1];
    return "application/octet-stream";
}

/* A file whose name changes with its contents can be cached for ever. */
static void reply_with(const struct controller *ctl, struct http_request *request,
                       const struct asset *asset, bool is_named_by_hash)
{
    const char *type = type_of(asset->name);
    const struct asset *packed = find_asset(ctl, asset->name, ".gz");
    if (packed && strstr(http_header(request, "accept-encoding") ?: "", "gzip")) {
        http_add_header(request, "Content-Encoding", "gzip");
        asset = packed;
    }
    if (is_named_by_hash)
        http_add_header(request, "Cache-Control", "public, max-age=31536000, immutable");
    http_add_header(request, "Vary", "Accept-Encoding");
    http_reply(request, 200, type, asset->contents.data, asset->contents.length);
}

/* Every page is index.html, whose script decides what to show for the path. */
static bool wants_page(const struct http_request *request)
{
    const char *path = request->path;
    return str_equal(path, "/") || (strstr(http_header(request, "accept") ?: "", "text/html") &&
                                    !str_after(path, "/api/") && !str_equal(path, "/metrics") &&
                                    !str_equal(path, "/healthz"));
}

bool portal_serve(const struct controller *ctl, struct http_request *request)
{
    static const char missing[] = "This berth was built without its portal.\n";
    const char *file = str_after(request->path, "/assets/"), *name = file ?: "index.html";
    const struct asset *asset = file || wants_page(request) ? find_asset(ctl, name, "") : NULL;
    if (!str_equal(request->method, "GET") || (file ? !asset : !wants_page(request)))
        return false;
    if (!asset) {
        http_reply(request, 404, "text/plain", missing, strlen(missing));
        return true;
    }
    http_add_header(request, "Content-Security-Policy", "%s", policy);
    http_add_header(request, "Cross-Origin-Opener-Policy", "same-origin");
    http_add_header(request, "Referrer-Policy", "strict-origin");
    reply_with(ctl, request, asset, file);
    return true;
}

bool portal_serve_file(const struct controller *ctl, struct http_request *request, const char *name)
{
    const struct asset *asset = find_asset(ctl, name, "");
    if (asset)
        reply_with(ctl, request, asset, !str_equal(name, "in-app.js"));
    return asset;
}
