#include "oidc/module/fetch.h"

#include <curl/curl.h>

#include "base/clock.h"
#include "net/tls.h"
#include "oidc/oidc.h"

static const size_t longest_reply = MIB;

DEFINE_CLEANUP(curl, CURL *, curl_easy_cleanup)
DEFINE_CLEANUP(headers, struct curl_slist *, curl_slist_free_all)

static size_t collect(char *data, size_t size, size_t count, void *context)
{
    struct buf *body = context;
    buf_put(body, data, size * count);
    return body->length > longest_reply ? 0 : size * count;
}

/* The same authorities as for the rest of berth, which SSL_CERT_FILE can change. */
static CURLcode trust(CURL *curl, void *context, void *unused)
{
    tls_trust_authorities(context);
    return CURLE_OK;
}

int fetch_json(const struct fetch *fetch, json_t **ret, struct error *err)
{
    int rc = oidc_check_url(fetch->url, err);
    if (rc < 0)
        return fail_wrap(err, rc, "%.200s", fetch->url);
    if (strpbrk(fetch->authorization ?: "", "\r\n"))
        return fail(err, -EPROTO, "the provider's access token has a line break");
    AUTO(headers) struct curl_slist *headers = curl_slist_append(NULL, "Accept: application/json");
    if (fetch->authorization) {
        AUTO(free) char *line = xasprintf("Authorization: %s", fetch->authorization);
        headers = curl_slist_append(headers, line);
    }
    AUTO(buf) struct buf body = { 0 };
    char problem[CURL_ERROR_SIZE] = "";
    AUTO(curl) CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, fetch->url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "berth");
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS,
                     (long)MAX(fetch->deadline_ms - clock_steady_ms(), 1));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, problem);
    curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(curl, CURLOPT_SSL_CTX_FUNCTION, trust);
    /* Plain HTTP is only for this machine, and must not leave it by way of a proxy. */
    if (strncasecmp(fetch->url, "https:", 6) != 0)
        curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    if (fetch->form)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, fetch->form);
    CURLcode result = curl_easy_perform(curl);
    if (body.length > longest_reply)
        return fail(err, -E2BIG, "%.200s sends more than %zu bytes", fetch->url, longest_reply);
    if (result != CURLE_OK)
        return fail(err, -EAGAIN, "cannot reach %.200s: %s", fetch->url,
                    *problem ? problem : curl_easy_strerror(result));
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    AUTO(json) json_t *json = json_loadb(buf_text(&body), body.length, 0, NULL);
    *ret = json_is_object(json) ? TAKE(json) : NULL;
    return (int)status;
}
