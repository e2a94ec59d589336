/* A webhook's URL, its proxy and no_proxy, on a line each. Nothing that is accepted may break out
 * of its line of a request. */
#include "model/transfer/urls.h"
#include "fuzz.h"
#include "net/url.h"

static void check(const struct url *url)
{
    assert(*url->target == '/');
    assert(!strpbrk(url->target, " \r\n#"));
    assert(!strpbrk(url->authority, " \r\n@/"));
    assert(!strpbrk(url->credentials ?: "", " \r\n"));
    assert(url_is_within(url, url->address.host));
}

void fuzz(const char *input, size_t length)
{
    AUTO(free) char *copy = xstrdup(input);
    AUTO(url) struct url server = { 0 }, proxy = { 0 };
    struct error err;
    char *rest = copy;
    const char *text = strsep(&rest, "\n"), *proxy_text = strsep(&rest, "\n") ?: "";
    /* A job's URL must not name a file outside the job's folder. */
    AUTO(free) char *name = is_url(text) ? url_file_name(text) : NULL;
    assert(name ? !strchr(name, '/') : !url_program(text) && !image_url_is_fetched(text));
    if (url_parse(text, &server, &err) < 0)
        return;
    check(&server);
    setenv(server.secure ? "https_proxy" : "http_proxy", proxy_text, true);
    setenv("no_proxy", rest ?: "", true);
    if (url_find_proxy(&server, &proxy, &err) > 0)
        check(&proxy);
}
