/* The text of a hook in Slurm's form. Errors name its lines, so adapting it must keep them. */
#include "fuzz.h"
#include "hook/slurm_source.h"

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

void fuzz(const char *input, size_t length)
{
    AUTO(buf) struct buf adapted = { 0 };
    struct slurm_style style = { 0 };
    slurm_style_survey(&style, input);
    slurm_source_adapt(&adapted, &style, input);
    assert(count_lines(buf_text(&adapted)) == count_lines(input));
}
