/* Loading libm is a tenth of what one `sbatch` costs, and few commands use it. These stand in for
 * the functions that the client calls, and load it when one of them first is. */
#include <dlfcn.h>
#include <err.h>
#include <gnu/lib-names.h>
#include <math.h>
#include <stdlib.h>

static void *find_in_libm(const char *name)
{
    void *libm = dlopen(LIBM_SO, RTLD_LAZY), *function = libm ? dlsym(libm, name) : NULL;
    if (!function)
        errx(EXIT_FAILURE, "%s", dlerror());
    return function;
}

#define STAND_IN(name, parameters, arguments)                                                      \
    __attribute__((visibility("hidden"))) double name parameters                                   \
    {                                                                                              \
        static __typeof__(name) *real;                                                             \
        if (!real)                                                                                 \
            real = find_in_libm(#name);                                                            \
        return real arguments;                                                                     \
    }

STAND_IN(ceil, (double x), (x))
STAND_IN(exp2, (double x), (x))
STAND_IN(floor, (double x), (x))
STAND_IN(nearbyint, (double x), (x))
STAND_IN(pow, (double x, double y), (x, y))
STAND_IN(trunc, (double x), (x))
