/* A reply whose body is a file, read only as fast as the client takes it. */
#pragma once

#include "net/http.h"

/* Ends the request, and adopts `fd`. */
void http_reply_with_file(struct http_request *request, const char *type, int fd);
/* Cuts those that are under way. */
void file_bodies_free_all(void);
