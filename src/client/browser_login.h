/* Gets a login link from the portal, by way of the user's browser.
 *
 * The portal sends the browser to a port of this machine with the link. So the link reaches only
 * the machine that the browser is on, and the browser is what verifies the portal's certificate. */
#pragma once

#include "base/error.h"

/* `use` gets the link, and the browser is then told whether that worked. */
int browser_login(const char *portal_url, int (*use)(const char *link, struct error *err),
                  struct error *err);
