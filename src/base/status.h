/* Errors as HTTP statuses, so that a client gets back the errno that the controller had. */
#pragma once

#include "base/buf.h"

/* From a node that relays a client, when the controller is out of its reach. */
enum { STATUS_UNREACHABLE = 502 };

int status_from_errno(int rc);
int status_to_errno(int status);
const char *status_text(int status);
/* The body of a refusal by something that has passed nothing on. With `elsewhere`, another
 * controller leads or soon will, so the client should keep trying. */
void status_put_refusal(struct buf *out, const char *message, bool elsewhere);
