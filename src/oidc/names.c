#include "oidc/names.h"

#include "base/str.h"
#include "net/tls.h"

enum { LONGEST_STEM = 20, HASH_BYTES = 5 };

bool oidc_name_is_in_domain(const char *claimed, const char *domain)
{
    const char *at = claimed ? strchr(claimed, '@') : NULL;
    return at && str_equal_nocase(at + 1, domain);
}

int oidc_trusted_name(const char *claimed, const char *domain, char **ret, struct error *err)
{
    AUTO(free) char *name = xstrndup(claimed, strcspn(claimed, "@"));
    if (strchr(claimed, '@')) {
        if (!oidc_name_is_in_domain(claimed, domain))
            return fail(err, -EPERM, "'%.100s' is an address, and is not in `oidc_domain`",
                        claimed);
        str_lower(name);
    }
    if (!str_is_name(name) || strchr(".-", *name) || !name[strspn(name, "0123456789")])
        return fail(err, -EPERM, "'%.100s' cannot be the name of an account", claimed);
    *ret = TAKE(name);
    return 0;
}

char *oidc_unique_name(const char *claimed, const char *issuer, const char *subject)
{
    struct buf name = { 0 };
    AUTO(free) char *lower = str_lower(xstrdup(claimed ?: ""));
    for (const char *at = lower; *at && *at != '@' && name.length < LONGEST_STEM; at++)
        if ((*at >= 'a' && *at <= 'z') || (name.length && strchr("0123456789._-", *at)))
            buf_putc(&name, *at);
    buf_puts(&name, name.length ? "-" : "guest-");
    AUTO(free) char *identity = xasprintf("%s %s", issuer, subject);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)identity, strlen(identity), digest);
    for (size_t i = 0; i < HASH_BYTES; i++)
        buf_printf(&name, "%02x", digest[i]);
    return buf_take(&name);
}
