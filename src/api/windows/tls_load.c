/* wire_load_tls() of wire.h, for a program that is one file. */
#include "api/wire.h"

extern const struct tls_module berth_tls;

int wire_load_tls(const struct tls_module **ret, struct error *err)
{
    *ret = &berth_tls;
    return 0;
}
