/* Large files to and from the controller, a piece at a time, so that a break costs one piece. */
#pragma once

#include "api/api.h"

/* `progress` may be NULL. Sends from `offset`, and stops early if the controller has it all. */
int api_upload(struct api *api, const char *path, int fd, int64_t offset,
               void (*progress)(int64_t done, int64_t total), struct error *err);
/* `total` is only for `progress`. */
int api_download(struct api *api, const char *path, int fd, int64_t total,
                 void (*progress)(int64_t done, int64_t total), struct error *err);
