/* wire_load_tls() of wire.h. */
#include <dlfcn.h>

#include "api/wire.h"
#include "base/system.h"

int wire_load_tls(const struct tls_module **ret, struct error *err)
{
    AUTO(free) char *path = system_installed_path("lib/berth-tls.so");
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    *ret = module ? dlsym(module, "berth_tls") : NULL;
    return *ret ? 0 : fail(err, -ELIBACC, "cannot load TLS: %s", dlerror());
}
