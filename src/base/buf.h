/* A growable run of bytes, empty when zeroed and always followed by a NUL. */
#pragma once

#include <stdarg.h>

#include "base/mem.h"

struct buf {
    char *data;
    size_t length, capacity;
};

void buf_cleanup(struct buf *buf);
const char *buf_text(const struct buf *buf) __attribute__((returns_nonnull));
char *buf_take(struct buf *buf) __attribute__((returns_nonnull));

void buf_put(struct buf *buf, const void *data, size_t length);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, char byte);
void buf_put_int(struct buf *buf, int64_t value);
void buf_pad(struct buf *buf, size_t blanks);
PRINTF(2, 3) void buf_printf(struct buf *buf, const char *format, ...);
PRINTF(2, 0) void buf_vprintf(struct buf *buf, const char *format, va_list args);
/* Appends `separator` unless the buffer is empty. */
void buf_separate(struct buf *buf, const char *separator);

/* Room to write into at the end; buf_truncate() then sets how much of it counts. */
char *buf_reserve(struct buf *buf, size_t length);
void buf_truncate(struct buf *buf, size_t length);
void buf_drop_front(struct buf *buf, size_t length);
