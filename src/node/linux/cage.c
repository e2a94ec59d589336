#include "node/linux/cage.h"
#include "node/system.h"
int confinement_configure(const char *node, bool wanted, bool required, struct strv *confines,
                          struct error *err)
{
    return 0;
}
void confinement_close(void)
{
}
int cage_new(const struct cage_plan *plan, struct cage **ret, struct error *err)
{
    *ret = NULL;
    return 0;
}
struct cage *cage_find(const char *name)
{
    return NULL;
}
void cage_remove(struct cage *cage)
{
}
int cage_enter(const struct cage *cage, struct error *err)
{
    return 0;
}
void cage_signal(const struct cage *cage, int signal)
{
}
bool cage_is_empty(const struct cage *cage)
{
    return true;
}
bool cage_holds_devices(const struct cage *cage)
{
    return false;
}
const char *cage_as_parent(const struct cage *cage)
{
    return NULL;
}
struct cage_reading cage_read(const struct cage *cage)
{
    return (struct cage_reading){ NONE, NONE, NONE };
}
int cage_alarm(const struct cage *cage, short *events)
{
    return -1;
}
#include "node/linux/doctor.h"
void confinement_examine(struct doctor *doctor)
{
}
