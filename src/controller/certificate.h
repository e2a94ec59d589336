/* The site's own certificate, which browsers are shown in place of the controller's. */
#pragma once

#include "controller/controller.h"

/* After the controller's own key has been loaded. */
int certificate_load(struct controller *ctl, struct error *err);
void certificate_close(struct controller *ctl);
