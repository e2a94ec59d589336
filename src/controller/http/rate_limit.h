/* When a user's calls keep the event loop busy for some time, her next calls wait for as long
 * again. So her costly calls take at most half of the loop's time, however many she makes at
 * once. */
#pragma once

#include "controller/http/call.h"

/* The processor time that this thread has used. */
int64_t rate_limit_cpu_ms(void);
/* Charges `user`, who may be NULL, for the processor time that has been used since `since_ms`. */
void rate_limit_charge(struct controller *ctl, const char *user, int64_t since_ms);
/* The same for a piece of a file, at an eighth of the price. At the full one, a single upload would
 * be halved, and this is enough to make many at once take turns with other people's calls. */
void rate_limit_charge_upload(struct controller *ctl, const char *user, int64_t since_ms);
/* Returns true if the caller must wait. It has then adopted the call, and restarts it later. */
bool rate_limit_defers(struct call *call);
void rate_limits_close(struct controller *ctl);
