/* Notices a person's input in the connections that lead into her job. */
#pragma once

#include "controller/http/errand.h"
#include "net/input_scan.h"

/* If it is `from_page`, the input counts only while the app's page does not say otherwise. */
struct stream_tap *input_tap_new(struct controller *ctl, int64_t job, enum input_framing framing,
                                 bool from_page);

/* Like errand_splice(), for the job whose id input_tap_prepare() has been given. */
int input_tap_splice(struct call *call, struct bufferevent *stream, struct error *err);
/* It uses the call's state. */
void input_tap_prepare(struct call *call, const struct job *job, enum input_framing framing);
