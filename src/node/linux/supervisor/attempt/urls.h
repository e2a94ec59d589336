/* The files that a job's node fetches from URLs, or uploads to them, as the job's owner. */
#pragma once

#include "node/linux/supervisor/supervisor.h"
#include "node/transfer.h"

/* Sets `image_path`, if the job's image is one to fetch. */
int urls_fetch_image(struct supervisor *self, struct error *err);
int urls_fetch_inputs(struct supervisor *self, struct error *err);
/* Takes the files that go to a URL out of the batch, and uploads them, up to the first failure. */
int urls_send_outputs(struct supervisor *self, struct output_batch *batch, struct error *err);
