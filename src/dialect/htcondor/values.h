/* Values as HTCondor's files and commands write them. */
#pragma once

#include "base/units.h"
#include "expr/expr.h"

/* `ad` may be NULL. Text that is no expression gives an error value. */
struct expr_result condor_evaluate(const char *text, const struct expr_ad *ad);
/* An expression that must give a number, which is rounded up. */
int condor_parse_number(const char *text, const struct expr_ad *ad, int64_t *ret,
                        struct error *err);
/* A word such as "yes", or an expression. */
int condor_parse_flag(const char *text, bool *ret, struct error *err);
/* "1.5 GB" or a bare number, in `unit`s and rounded up. False if it is anything else. */
bool condor_scan_size(const char *text, int64_t unit, int64_t *ret);
/* Without one pair of double quotes around it. */
char *condor_unquote(const char *text);
/* At commas, with blanks cut off the pieces and empty ones left out. */
void condor_split_list(const char *text, const char *separators, struct strv *list);

/* `arguments` and `environment`, in the old syntax or, within double quotes, the new. */
int condor_split_arguments(const char *text, struct strv *words, struct error *err);
int condor_split_environment(const char *text, struct strv *entries, struct error *err);
/* In the new syntax, less its double quotes. */
void condor_put_words(struct buf *out, char *const *words, size_t count);

/* By a printf() format with at most one conversion. False, with nothing appended, if the value does
 * not suit that. */
bool condor_put_formatted(struct buf *out, const char *format, const struct expr_result *value);
/* "1+02:03:04" */
struct label condor_format_duration(int64_t seconds);
/* "X86_64", from what `uname -m` says. */
const char *condor_arch(const char *machine);
