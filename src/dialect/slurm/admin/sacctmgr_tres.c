/* sacctmgr list tres, and list wckeys. Neither is something that berth's admins define. */
#include "dialect/slurm/admin/sacctmgr.h"
#include "dialect/slurm/json/document.h"
#include "dialect/slurm/ruled.h"

#define ROW char

/* clang-format off */
TEXT_FIELD(name, str_after(strchrnul(row, '/'), "/") ?: "")
TEXT_FIELD(type, format_label("%.*s", (int)strcspn(row, "/"), row).text)
NUMBER_FIELD(id, slurm_tres_id(row))

static const struct field fields[] = {
    { "Type", .put = put_type, .width = 8 },
    { "Name", .put = put_name, .width = 15 },
    { "ID",   .put = put_id,   .width = 6 },
    { "WCKey", .width = 10 }, { "Cluster", .width = 10 }, { "User", .width = 10 },
    { 0 },
};
/* clang-format on */

static int fill_document(struct document *document, void *context, struct error *err)
{
    const struct strv *names = context;
    document_open(document, names->count ? "TRES" : "wckeys", '[');
    VEC_EACH(name, names) {
        document_open(document, NULL, '{');
        document_put_tres(document, *name, 0);
        document_close(document, '}');
    }
    document_close(document, ']');
    return 0;
}

int sacctmgr_list_fixed(struct sacctmgr *self, bool is_tres, struct error *err)
{
    AUTO(strv) struct strv names = { 0 };
    AUTO(listing) struct listing listing = { 0 };
    const char *usual = is_tres ? "Type,Name,ID" : "WCKey,Cluster,User";
    strv_split(&names, is_tres ? SLURM_TRES : "", ",");
    TRY(ruled_read_layout(&listing.layout, fields, self->format ?: usual, self->args, err));
    TRY(api_discover(self->api, err));
    if (document_is_wanted(self->args))
        return document_print(self->args, self->api, fill_document, &names, err);
    VEC_EACH(name, &names)
        listing_add(&listing, *name);
    listing_print(&listing, !cli_flag(self->args, "noheader"));
    return 0;
}
