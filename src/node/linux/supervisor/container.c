#include "node/linux/supervisor/container.h"
int container_prepare(struct supervisor *self, struct process_plan *plan, struct error *err)
{
    return fail(err, -ENOSYS, "no");
}
int container_check(struct supervisor *self, int status, struct error *err)
{
    return 0;
}
void container_signal(struct supervisor *self, int signal)
{
}
void container_remove(struct supervisor *self)
{
}
