#include "net/webhook.h"

#include <openssl/err.h>
#include <openssl/http.h>

#include "base/str.h"
#include "net/tls.h"

DEFINE_CLEANUP(bios, BIO *, BIO_free_all)

static void part_cleanup(char **part)
{
    OPENSSL_free(*part);
}

int webhook_post(const char *url, const char *json, struct error *err)
{
    AUTO(part) char *host = NULL, *port = NULL, *path = NULL, *query = NULL;
    int secure;
    if (!OSSL_HTTP_parse_url(url, &secure, NULL, &host, &port, NULL, &path, &query, NULL))
        return fail(err, -EINVAL, "the URL is malformed");
    AUTO(free) char *authority = xasprintf("%s:%s", host, port);
    AUTO(tls_context) SSL_CTX *context = secure ? tls_client_context(NULL) : NULL;
    AUTO(bios) BIO *connection = BIO_new_connect(authority);
    if (secure) {
        BIO *tls = BIO_new(BIO_f_ssl());
        SSL *session = tls_client(context, host);
        SSL_set_connect_state(session);
        BIO_set_ssl(tls, session, BIO_CLOSE);
        connection = BIO_push(tls, connection);
    }
    bool usual_port = str_equal(port, secure ? "443" : "80");
    AUTO(free) char *request = xasprintf("POST %s%s%s HTTP/1.1\r\nHost: %s\r\nUser-Agent: "
                                         "berth\r\nContent-Type: application/json\r\n"
                                         "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                                         path, *query ? "?" : "", query,
                                         usual_port ? host : authority, strlen(json), json);
    char status[64] = "";
    if (BIO_write(connection, request, (int)strlen(request)) != (int)strlen(request) ||
        BIO_get_line(connection, status, sizeof status) <= 0)
        return fail(err, -EIO, "%s: %s", authority,
                    ERR_reason_error_string(ERR_get_error()) ?: "no answer");
    const char *code = strchr(status, ' ');
    return code && code[1] == '2' ? 0
                                  : fail(err, -EIO, "%s answered %s", authority, str_trim(status));
}
