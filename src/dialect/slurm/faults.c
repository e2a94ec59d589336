#include "dialect/slurm/faults.h"

static const size_t most_faults = 100;

int faults_add(struct strv *faults, int rc, struct error *err)
{
    if (rc >= 0)
        return 0;
    if (!faults || rc == -E2BIG || rc == -ELOOP)
        return rc;
    if (faults->count == most_faults)
        return fail(err, -E2BIG, "more than %zu lines are wrong; the first is %s", most_faults,
                    faults->items[0]);
    AUTO(free) char *text = xasprintf("%s%s%s", err->message, *err->hint ? "; " : "", err->hint);
    /* A setting on a DEFAULT line is met again for each line that follows. */
    if (!strv_contains(faults, text))
        strv_add(faults, text);
    *err = (struct error){ 0 };
    return 0;
}
