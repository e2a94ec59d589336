#include "node/linux/supervisor/bundle.h"
int bundle_receive(struct supervisor *self, struct error *err)
{
    return 0;
}
int bundle_send_results(struct supervisor *self, struct error *err)
{
    return 0;
}
