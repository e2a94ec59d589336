#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <openssl/x509v3.h>

#include "base/encoding.h"
#include "base/str.h"
#include "base/wording/configuration.h"

DEFINE_CLEANUP(key, EVP_PKEY *, EVP_PKEY_free)
DEFINE_CLEANUP(certificate, X509 *, X509_free)
DEFINE_CLEANUP(bio, BIO *, BIO_free)

/* What a client that goes by the pin offers in ALPN, so that it is shown the right key. */
static const unsigned char pinned_protocol[] = "\5berth";

static int fail_tls(struct error *err, const char *what)
{
    return fail(err, -EPROTO, "%s: %s", what,
                ERR_reason_error_string(ERR_get_error()) ?: "unknown");
}

static struct label url_safe(const void *data, size_t length)
{
    AUTO(buf) struct buf text = { 0 };
    base64_encode(&text, data, length);
    struct label label = format_label("%.*s", (int)strcspn(buf_text(&text), "="), buf_text(&text));
    for (char *at = label.text; (at = strpbrk(at, "+/")); at++)
        *at = *at == '+' ? '-' : '_';
    return label;
}

struct label tls_hash(const void *data, size_t length)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256(data, length, digest);
    return url_safe(digest, sizeof digest);
}

struct label tls_secret(void)
{
    unsigned char bits[18];
    if (RAND_bytes(bits, sizeof bits) != 1)
        abort();
    return url_safe(bits, sizeof bits);
}

static struct label pin_of(X509 *certificate)
{
    unsigned char *encoded = NULL;
    int length = i2d_X509_PUBKEY(X509_get_X509_PUBKEY(certificate), &encoded);
    struct label pin = length > 0 ? tls_hash(encoded, length) : (struct label){ "?" };
    OPENSSL_free(encoded);
    return pin;
}

void tls_shown_key_hash(const SSL_CTX *server, unsigned char hash[SHA256_DIGEST_LENGTH])
{
    unsigned char *encoded = NULL;
    int length = i2d_X509_PUBKEY(X509_get_X509_PUBKEY(SSL_CTX_get0_certificate(server)), &encoded);
    if (length <= 0)
        abort();
    SHA256(encoded, length, hash);
    OPENSSL_free(encoded);
}

int tls_make_identity(char **ret_pem, struct error *err)
{
    AUTO(key) EVP_PKEY *key = EVP_EC_gen("P-256");
    AUTO(certificate) X509 *certificate = X509_new();
    AUTO(bio) BIO *pem = BIO_new(BIO_s_mem());
    uint64_t serial;
    X509_NAME *name = certificate ? X509_get_subject_name(certificate) : NULL;
    bool made = key && name && pem && RAND_bytes((unsigned char *)&serial, sizeof serial) == 1 &&
                X509_set_version(certificate, X509_VERSION_3) &&
                ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial) &&
                X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, NULL) &&
                X509_time_adj_ex(X509_getm_notAfter(certificate), 3650, 0, NULL) &&
                X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const unsigned char *)"berth",
                                           -1, -1, 0) &&
                X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
                X509_sign(certificate, key, EVP_sha256()) &&
                PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL) &&
                PEM_write_bio_X509(pem, certificate);
    if (!made)
        return fail_tls(err, "cannot make a TLS key");
    char *text;
    long length = BIO_get_mem_data(pem, &text);
    *ret_pem = xstrndup(text, length);
    return 0;
}

static SSL_CTX *context_new(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context)
        abort();
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    /* Every protocol on top marks its own end, so a bare hang-up needs no alert. */
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    /* Some systems prefer P-384, which makes a handshake six times as costly. */
    SSL_CTX_set1_groups_list(context, "X25519:P-256");
    return context;
}

int tls_server_context(const char *pem, SSL_CTX **ret, struct label *pin, struct error *err)
{
    AUTO(bio) BIO *source = BIO_new_mem_buf(pem, -1);
    AUTO(key) EVP_PKEY *key = PEM_read_bio_PrivateKey(source, NULL, NULL, NULL);
    AUTO(certificate) X509 *certificate = PEM_read_bio_X509(source, NULL, NULL, NULL);
    AUTO(tls_context) SSL_CTX *context = context_new(TLS_server_method());
    if (!key || !certificate || !SSL_CTX_use_certificate(context, certificate) ||
        !SSL_CTX_use_PrivateKey(context, key))
        return fail_tls(err, "cannot load the TLS key");
    SSL_CTX_set_num_tickets(context, 0);
    *pin = pin_of(certificate);
    *ret = TAKE(context);
    return 0;
}

/* Stands for a passphrase, so that OpenSSL does not ask for one. */
static char no_passphrase[] = "";

int tls_site_context(const char *pem, SSL_CTX **ret, struct error *err)
{
    AUTO(bio) BIO *keys = BIO_new_mem_buf(pem, -1), *chain = BIO_new_mem_buf(pem, -1);
    AUTO(key) EVP_PKEY *key = PEM_read_bio_PrivateKey(keys, NULL, NULL, no_passphrase);
    AUTO(certificate) X509 *first = PEM_read_bio_X509(chain, NULL, NULL, no_passphrase);

    bool pair = key && first && X509_check_private_key(first, key);
    ERR_clear_error();
    if (!first)
        return fail_as(err, certificate_missing);
    if (!key)
        return fail_as(err, certificate_key_missing);
    if (!pair)
        return fail_as(err, certificate_key_mismatch);
    AUTO(tls_context) SSL_CTX *context = context_new(TLS_server_method());
    bool usable = SSL_CTX_use_cert_and_key(context, first, key, NULL, true);
    for (X509 *more; usable && (more = PEM_read_bio_X509(chain, NULL, NULL, no_passphrase));) {
        usable = SSL_CTX_add1_chain_cert(context, more);
        X509_free(more);
    }
    if (!usable)
        return fail_as(err, certificate_unusable,
                       .detail = ERR_reason_error_string(ERR_get_error()) ?: "unknown");
    ERR_clear_error();
    *ret = TAKE(context);
    return 0;
}

static bool goes_by_pin(SSL *connection)
{
    const unsigned char *offer;
    size_t length;
    return SSL_client_hello_get0_ext(connection, TLSEXT_TYPE_application_layer_protocol_negotiation,
                                     &offer, &length) &&
           memmem(offer, length, pinned_protocol, sizeof pinned_protocol - 1);
}

static int on_hello(SSL *connection, int *alert, void *site)
{
    if (!goes_by_pin(connection) && *(SSL_CTX **)site)
        SSL_set_SSL_CTX(connection, *(SSL_CTX **)site);
    return SSL_CLIENT_HELLO_SUCCESS;
}

void tls_prefer(SSL_CTX *own, SSL_CTX *const *site)
{
    SSL_CTX_set_client_hello_cb(own, on_hello, (void *)site);
}

static int turn_away_pinned(SSL *connection, int *alert, void *context)
{
    *alert = SSL_AD_INTERNAL_ERROR;
    return goes_by_pin(connection) ? SSL_CLIENT_HELLO_ERROR : SSL_CLIENT_HELLO_SUCCESS;
}

int tls_makeshift_context(SSL_CTX **ret, struct error *err)
{
    AUTO(free) char *pem = NULL;
    TRY(tls_make_identity(&pem, err));
    TRY(tls_server_context(pem, ret, &(struct label){ 0 }, err));
    SSL_CTX_set_client_hello_cb(*ret, turn_away_pinned, NULL);
    return 0;
}

static int check_pin(X509_STORE_CTX *chain, void *pin)
{
    bool known = str_equal(pin_of(X509_STORE_CTX_get0_cert(chain)).text, pin);
    X509_STORE_CTX_set_error(chain, known ? X509_V_OK : X509_V_ERR_CERT_UNTRUSTED);
    return known;
}

void tls_trust_authorities(SSL_CTX *context)
{
    SSL_CTX_set_default_verify_paths(context);
#ifdef BERTH_TARBALL
    /* Its own OpenSSL does not know where systems keep them: Debian and SUSE, and then RHEL. */
    if (!getenv("SSL_CERT_DIR"))
        SSL_CTX_load_verify_dir(context, "/etc/ssl/certs");
    if (!getenv("SSL_CERT_FILE"))
        SSL_CTX_load_verify_file(context, "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem");
    ERR_clear_error();
#endif
}

SSL_CTX *tls_client_context(const char *pin)
{
    SSL_CTX *context = context_new(TLS_client_method());
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (pin) {
        SSL_CTX_set_cert_verify_callback(context, check_pin, (char *)pin);
        SSL_CTX_set_alpn_protos(context, pinned_protocol, sizeof pinned_protocol - 1);
    } else {
        tls_trust_authorities(context);
    }
    return context;
}

SSL *tls_client(SSL_CTX *context, const char *host)
{
    SSL *connection = SSL_new(context);
    if (!connection)
        abort();
    SSL_set_tlsext_host_name(connection, host);
    SSL_set1_host(connection, host);
    return connection;
}
