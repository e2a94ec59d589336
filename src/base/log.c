#include "base/log.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

void log_line(const char *format, ...)
{
    AUTO(buf) struct buf text = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    AUTO(buf) struct buf visible = { 0 };
    text_put_visible(&visible, buf_text(&text));
    fprintf(stderr, "%s %s\n", format_time(clock_wall_ms(), "%Y-%m-%d %H:%M:%S").text,
            buf_text(&visible));
}
