/* Bytes inside text: base64 and URL escapes. */
#pragma once

#include "base/buf.h"

void base64_encode(struct buf *out, const void *data, size_t length);
bool base64_decode(struct buf *out, const char *text);
void url_encode(struct buf *out, const char *text);
/* Decodes %XX and '+' in place. False if an escape is malformed or stands for a NUL. */
bool url_decode(char *text);
