/* Has berth's own parser read what an import wrote, and traces its errors to the admin's lines. */
#include "base/text.h"
#include "base/units.h"
#include "dialect/slurm/import.h"
#include "model/config.h"

#define SOURCE "the result"

/* The start of a line, counted from 1. */
static char *find_line(char *text, int64_t number)
{
    while (--number > 0 && strchr(text, '\n'))
        text = strchr(text, '\n') + 1;
    return text;
}

static const char *place_of(const struct import *self, size_t offset)
{
    const char *place = "slurm.conf";
    VEC_EACH(origin, &self->origins)
        if (origin->offset <= offset)
            place = origin->place;
    return place;
}

/* A heading takes its section along. Blanks keep the offsets and the numbers of other lines. */
static void blank_out(char *line)
{
    const char *end = *line == '[' ? strstr(line, "\n\n") : strchr(line, '\n');
    for (; *line && line != end; line++)
        *line = *line == '\n' ? '\n' : ' ';
}

static void drop_blanked_lines(struct buf *out)
{
    AUTO(free) char *text = buf_take(out);
    for (char *rest = text, *line; rest && *rest && (line = text_next_line(&rest));)
        if (*line != ' ')
            buf_printf(out, "%s\n", line);
}

int import_check(struct import *self, struct error *err)
{
    for (;;) {
        AUTO(config) struct config *config = NULL;
        struct error refusal = { 0 };
        int rc = config_parse(self->out.data, SOURCE, &config, &refusal);
        if (rc == 0)
            break;
        const char *cause = str_after(refusal.message, SOURCE ":");
        int64_t number;
        char *line =
            cause && scan_digits(&cause, &number) ? find_line(self->out.data, number) : NULL;
        if (!line || strchr(" \n", *line))
            return fail(err, rc, "berth cannot take this configuration: %s", refusal.message);
        error_set(err, "%s%s", place_of(self, line - self->out.data), cause);
        error_set_hint(err, "%s", refusal.hint);
        TRY(faults_add(&self->faults, rc, err));
        blank_out(line);
    }
    drop_blanked_lines(&self->out);
    return 0;
}
