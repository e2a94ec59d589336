#include "net/password.h"

#include <openssl/evp.h>

#include "base/encoding.h"
#include "net/tls.h"

/* A change of these needs another scheme's name, since stored hashes were made with them. */
static const char scheme[] = "scrypt-15-8-3$";
enum { COST = 1 << 15, BLOCK_SIZE = 8, LANES = 3 };

static char *derive(const char *password, const char *salt, size_t salt_length)
{
    unsigned char key[32];
    if (!EVP_PBE_scrypt(password, strlen(password), (const unsigned char *)salt, salt_length, COST,
                        BLOCK_SIZE, LANES, 64 * MIB, key, sizeof key))
        return NULL;
    AUTO(buf) struct buf text = { 0 };
    buf_printf(&text, "%s%.*s$", scheme, (int)salt_length, salt);
    base64_encode(&text, key, sizeof key);
    return buf_take(&text);
}

char *password_hash(const char *password)
{
    struct label salt = tls_secret();
    return derive(password, salt.text, strlen(salt.text));
}

bool password_matches(const char *password, const char *hash)
{
    const char *salt = hash ? str_after(hash, scheme) : NULL;
    AUTO(free) char *again = salt ? derive(password, salt, strcspn(salt, "$")) : NULL;
    return again && strlen(again) == strlen(hash) && CRYPTO_memcmp(again, hash, strlen(hash)) == 0;
}
