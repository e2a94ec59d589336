#include "controller/certificate.h"

#include "controller/api.h"
#include "net/tls.h"
#include "store/read.h"

struct certificate {
    char *pem;
};

#define RECORD struct certificate
static const struct member members[] = {
    { MEMBER("pem", TEXT, pem), "The certificate, then those that vouch for it, and its key",
      .max = 64 * KIB },
    { 0 },
};
static const struct record_type certificate_type = { sizeof(RECORD), members };

static int load(void *context, const char *name, const char *json, struct error *err)
{
    struct controller *ctl = context;
    struct certificate certificate = { 0 };
    int rc = record_parse(&certificate_type, &certificate, json, err)
                 ?: tls_site_context(certificate.pem ?: "", &ctl->site_tls, err);
    record_clear(&certificate_type, &certificate);
    return rc;
}

int certificate_load(struct controller *ctl, struct error *err)
{
    tls_prefer(ctl->tls, &ctl->site_tls);
    return read_objects(store_reader(ctl->store), "certificate", load, ctl, err);
}

void certificate_close(struct controller *ctl)
{
    SSL_CTX_free(TAKE(ctl->site_tls));
}

static int replace(struct call *call, struct error *err)
{
    const struct certificate *certificate = call->body;
    SSL_CTX *context = NULL;
    if (certificate)
        TRY(tls_site_context(certificate->pem ?: "", &context, err));
    certificate_close(call->ctl);
    call->ctl->site_tls = context;
    controller_save(call->ctl, "certificate", "site", &certificate_type, certificate);
    return call_reply_after_commit(call);
}

const struct route certificate_routes[] = {
    { "PUT", "/api/v1/certificate", FOR_ADMINS, replace,
      "Show browsers this certificate from now on", .body = { &certificate_type },
      .body_limit = 128 * KIB },
    { "DELETE", "/api/v1/certificate", FOR_ADMINS, replace, "Go back to the controller's own" },
    { 0 },
};
