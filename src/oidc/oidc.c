#include "oidc/oidc.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include "base/system.h"
#include "base/wording/access.h"
#include "net/url.h"

static const char module_path[] = "lib/berth-oidc.so";

#define RECORD struct oidc_claims
static const struct member claims_members[] = {
    { MEMBER("subject", TEXT, subject) },
    { MEMBER("name", TEXT, name) },
    { MEMBER("groups", TEXTS, groups) },
    { MEMBER("refresh_token", TEXT, refresh_token) },
    { MEMBER("why_no_groups", TEXT, why_no_groups) },
    { 0 },
};
const struct record_type oidc_claims_type = { sizeof(RECORD), claims_members };

void oidc_claims_cleanup(struct oidc_claims *claims)
{
    record_clear(&oidc_claims_type, claims);
}

int oidc_load(const struct oidc_module **ret, struct error *err)
{
    static const struct oidc_module *loaded;
    if (!loaded) {
        AUTO(free) char *path = system_installed_path(module_path);
        void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        loaded = library ? dlsym(library, "berth_oidc") : NULL;
    }
    *ret = loaded;
    if (loaded)
        return 0;
    return fail(err, -ELIBACC,
                "cannot load the module for OpenID Connect, which needs libcurl and libcjose: %s",
                dlerror());
}

static bool others_have(const char *path, mode_t permission)
{
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & permission);
}

void oidc_load_if_private(void)
{
    AUTO(free) char *path = system_installed_path(module_path);
    bool is_public = others_have(path, S_IROTH);
    for (char *slash; is_public && (slash = strrchr(path, '/')) && slash != path;) {
        *slash = '\0';
        is_public = others_have(path, S_IXOTH);
    }
    const struct oidc_module *module;
    struct error ignored; /* whoever needs the module tries again, and reports it */
    if (!is_public)
        oidc_load(&module, &ignored);
}

int oidc_check_url(const char *text, struct error *err)
{
    AUTO(url) struct url url = { 0 };
    TRY(url_parse(text, &url, err));
    if (url.credentials || !(url.secure || address_is_loopback(&url.address)))
        return fail_as(err, provider_url_unsafe);
    return 0;
}
