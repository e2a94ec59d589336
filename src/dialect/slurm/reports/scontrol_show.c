#include <stdio.h>

#include "base/file.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "dialect/slurm/reports/show.h"

void show_record(const struct showing *showing, struct buf *lines)
{
    bool one_line = showing->scontrol->one_line;
    const char *separator = "";
    for (char *rest = lines->data, *line; rest && (line = text_next_line(&rest));) {
        printf("%s%s", *line ? separator : "", line);
        separator = one_line ? " " : "\n   ";
    }
    fputs(one_line ? "\n" : "\n\n", stdout);
    buf_truncate(lines, 0);
}

void show_template(struct buf *lines, const struct field *fields, const char *text, const void *row)
{
    AUTO(layout) struct layout layout = { 0 };
    layout_from_template(&layout, fields, text);
    layout_put_row(lines, &layout, row);
}

void show_begin_list(const struct showing *showing, const char *name)
{
    if (showing->document)
        document_open(showing->document, name, '[');
}

void show_end_list(const struct showing *showing)
{
    if (!showing->document)
        return;
    if (showing->name)
        document_warn_if_empty(showing->document, "Nothing has that name or id");
    document_close(showing->document, ']');
    document_put_now(showing->document, "last_update");
}

static int show_names(struct showing *showing, struct error *err)
{
    const char *list = showing->name;
    AUTO(strv) struct strv names = { 0 };
    if (!list)
        list = getenv("SLURM_JOB_NODELIST") ?: getenv("SLURM_NODELIST");
    if (!list)
        return fail(err, -EINVAL, "it needs a host list, outside a job");
    TRY(hostlist_expand(list, &names, err));
    VEC_EACH(name, &names)
        puts(*name);
    return 0;
}

static int show_folded(const char *list, bool sorted, struct error *err)
{
    AUTO(strv) struct strv names = { 0 }, pieces = { 0 };
    AUTO(buf) struct buf text = { 0 }, folded = { 0 };
    if (!list)
        return fail(err, -EINVAL, "it needs a list of names, or a file of them");
    if (*list == '/')
        TRY(file_read_text(list, 16 * MIB, &text, err));
    strv_split(&pieces, *list == '/' ? buf_text(&text) : list, "\n");
    VEC_EACH(piece, &pieces)
        TRY(hostlist_expand(*piece, &names, err));
    if (sorted)
        strv_sort_natural(&names);
    hostlist_format(&folded, &names);
    return puts(buf_text(&folded)) < 0;
}

static int show_list(struct showing *showing, struct error *err)
{
    return show_folded(showing->name, false, err);
}

static int show_sorted(struct showing *showing, struct error *err)
{
    return show_folded(showing->name, true, err);
}

/* A word means the first name that it begins. */
static const struct kind {
    const char *name;
    int (*show)(struct showing *showing, struct error *err);
    bool is_only_text;
} kinds[] = {
    { "jobs", show_jobs },
    { "jobid", show_jobs },
    { "steps", show_steps },
    { "nodes", show_nodes },
    { "nodename", show_nodes },
    { "partitions", show_queues },
    { "partitionname", show_queues },
    { "reservations", show_reservations },
    { "reservationname", show_reservations },
    { "licenses", show_licenses },
    { "configuration", show_config },
    { "hostnames", show_names, true },
    { "hostlist", show_list, true },
    { "hostlistsorted", show_sorted, true },
};

struct request_to_show {
    const struct kind *kind;
    struct showing showing;
};

static int fill_document(struct document *document, void *context, struct error *err)
{
    struct request_to_show *request = context;
    request->showing.document = document;
    return request->kind->show(&request->showing, err);
}

static int show(struct scontrol *self, const struct kind *kind, const char *name, struct error *err)
{
    struct request_to_show request = { kind, { self, name } };
    if (kind->is_only_text || !document_is_wanted(self->args))
        return kind->show(&request.showing, err);
    return document_print(self->args, &self->api, fill_document, &request, err);
}

static int refuse_what_berth_lacks(const char *word, struct error *err)
{
    static const char *const lacking[][3] = {
        { "assoc_mgr", "berth has no cache of associations to show",
          "`sacctmgr show assoc` has the limits, and `sshare` and `berth budgets` the use" },
        { "topology", "berth knows no network topology",
          "an admin can give the nodes of a switch a feature, for --constraint" },
    };
    for (size_t i = 0; *word && i < COUNT_OF(lacking); i++) {
        if (strncasecmp(lacking[i][0], word, strlen(word)) != 0)
            continue;
        error_set(err, "%s", lacking[i][1]);
        return fail_hint(err, -ENOTSUP, "%s", lacking[i][2]);
    }
    return 0;
}

int scontrol_show(struct scontrol *self, struct error *err)
{
    const char *word = self->words.count ? self->words.items[0] : "", *equals = strchr(word, '=');
    size_t length = strcspn(word, "=");
    TRY(refuse_what_berth_lacks(word, err));
    if (self->words.count > (equals ? 1 : 2))
        return fail(err, -EINVAL, "'%.80s' is one word too many",
                    self->words.items[self->words.count - 1]);
    const char *name = equals ? equals + 1 : NULL;
    if (self->words.count > 1)
        name = self->words.items[1];
    for (size_t i = 0; length && i < COUNT_OF(kinds); i++)
        if (strncasecmp(kinds[i].name, word, length) == 0)
            return show(self, &kinds[i], name, err);
    error_set(err, "berth's scontrol cannot show '%.80s'", word);
    return fail_hint(err, -EINVAL,
                     "it has job, step, node, partition, reservation, licenses, config, hostnames "
                     "and hostlist");
}
