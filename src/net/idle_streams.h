/* Connections to other servers that are kept for a moment, in case another request follows. */
#pragma once

#include "net/loop.h"

/* Adopts the stream. It is closed if it stays unused, or if its server sends anything. */
void idle_streams_adopt(const char *server, struct bufferevent *stream);
/* The one that was used last, or NULL. Its server may have just closed it. */
struct bufferevent *idle_streams_take(const char *server);
void idle_streams_free_all(void);
