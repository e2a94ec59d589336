#include "node/linux/gpu_drivers.h"

#include <dlfcn.h>

const struct gpu_driver *const gpu_drivers[GPU_KIND_COUNT] = {
    [GPU_NVIDIA] = &nvml_driver,
    [GPU_AMD] = &amd_driver,
    [GPU_OPENCL] = &opencl_driver,
};

int gpu_load_library(const char *name, const struct gpu_symbol *symbols, void *functions,
                     struct error *err)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(err, -ENOENT, "%s", dlerror());
    for (const struct gpu_symbol *symbol = symbols; symbol->name; symbol++) {
        void *address = dlsym(library, symbol->name);
        if (!address && !symbol->optional)
            return fail(err, -ENOSYS, "%s is too old: it lacks %s", name, symbol->name);
        memcpy((char *)functions + symbol->offset, &address, sizeof address);
    }
    return 0;
}
