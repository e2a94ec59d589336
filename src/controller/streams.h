/* Connections that a node dials back, one for each log that is read or client that attaches. */
#pragma once

#include "controller/controller.h"

/* Ends those that are still passing on a log. */
void streams_close(struct controller *ctl);
