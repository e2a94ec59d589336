/* The site's name, notice and logo. Anyone may read them, because the login page shows them. */
#include "base/wording/configuration.h"
#include "controller/api/api.h"
#include "controller/features/logo.h"

struct site {
    char *name, *notice, *logo;
};

#define RECORD struct site
static const struct member members[] = {
    { MEMBER("name", TEXT, name), "The configuration's `site_name`" },
    { MEMBER("notice", TEXT, notice), "Its `site_notice`, which is plain text" },
    { MEMBER("logo", TEXT, logo), "The path and query of the logo, which change when it does" },
    { 0 },
};
static const struct record_type site_type = { sizeof(RECORD), members };

struct logo_query {
    char *version;
};

#undef RECORD
#define RECORD struct logo_query
static const struct member query_members[] = {
    { MEMBER("version", TEXT, version), "As in the site's `logo`; it lets browsers keep a copy",
      .max = 64 },
    { 0 },
};
static const struct record_type query_type = { sizeof(RECORD), query_members };

static int get_site(struct call *call, struct error *err)
{
    const struct cluster_config *config = controller_config(call->ctl);
    const struct logo *logo = call->ctl->logo;
    AUTO(free) char *path =
        logo ? xasprintf("/api/v1/site/logo?version=%s", logo->hash.text) : NULL;
    record_put_chosen(&call->reply, NULL, &site_type,
                      &(struct site){ config->site_name, config->site_notice, path }, RECORD_ALL);
    return call_reply(call);
}

static int get_logo(struct call *call, struct error *err)
{
    const struct logo *logo = call->ctl->logo;
    if (!logo)
        return fail_as(err, no_logo);
    /* An SVG runs no script as an <img>. This sees to it if someone opens it as a page. */
    http_add_header(call->request, "Content-Security-Policy",
                    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:");
    if (str_equal(((struct logo_query *)call->query)->version, logo->hash.text))
        http_add_header(call->request, "Cache-Control", "public, max-age=31536000, immutable");
    http_reply(call->request, 200, logo->media_type, logo->image.data, logo->image.length);
    call_free(call);
    return 0;
}

static int put_logo(struct call *call, struct error *err)
{
    TRY(logo_replace(call->ctl, &call->request->body, err));
    return call_reply_after_commit(call);
}

static int delete_logo(struct call *call, struct error *err)
{
    TRY(logo_replace(call->ctl, NULL, err));
    return call_reply_after_commit(call);
}

const struct route site_routes[] = {
    { "GET", "/api/v1/site", FOR_ANYONE, get_site, "The site's name, notice and logo",
      .reply = &site_type },
    { "GET", "/api/v1/site/logo", FOR_ANYONE, get_logo, "The logo, as an image",
      .query = &query_type },
    { "PUT", "/api/v1/site/logo", FOR_ADMINS, put_logo,
      "Show this PNG, JPEG, WebP or SVG image as the logo", .body_limit = LOGO_MAX_BYTES,
      .raw = true },
    { "DELETE", "/api/v1/site/logo", FOR_ADMINS, delete_logo, "Go back to berth's own" },
    { 0 },
};
