#include "node/system.h"
void runtimes_probe(struct strv *runtimes)
{
}
#include "node/linux/doctor.h"
void runtimes_examine(struct doctor *doctor)
{
}
