/* The portal's files. They are read once, while the controller can still read any folder. */
#pragma once

#include "controller/core/controller.h"

/* A build that has no portal serves a page that says so. */
void portal_load(struct controller *ctl);
void portal_close(struct controller *ctl);
/* Answers a request for one of its files or pages, and else returns false. */
bool portal_serve(const struct controller *ctl, struct http_request *request);
/* Answers with one of its files, on the apps' origin. False if there is no such file. */
bool portal_serve_file(const struct controller *ctl, struct http_request *request,
                       const char *name);
