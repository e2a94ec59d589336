#include "node/linux/supervisor/login.h"
int login_open(struct supervisor *self, struct error *err)
{
    return 0;
}
void login_close(struct supervisor *self)
{
}
