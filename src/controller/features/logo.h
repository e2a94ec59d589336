/* The site's logo. It is kept in the store, so that standbys and backups have it. */
#pragma once

#include "controller/core/controller.h"

enum { LOGO_MAX_BYTES = 256 * 1024 };

struct logo {
    const char *media_type;
    struct buf image;
    struct label hash;
};

int logo_load(struct controller *ctl, struct error *err);
void logo_close(struct controller *ctl);
/* NULL removes it. */
int logo_replace(struct controller *ctl, const struct buf *image, struct error *err);
