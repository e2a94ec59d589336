/* TLS, and the hashes and secrets that go with it.
 *
 * A controller makes its own key, and clients know it by its pin: the hash of the public key, which
 * they get with their token or invitation. No certificate authority or host name is involved. */
#pragma once

#include <openssl/sha.h>
#include <openssl/ssl.h>

#include "base/error.h"
#include "base/units.h"

DEFINE_CLEANUP(tls_context, SSL_CTX *, SSL_CTX_free)

/* SHA-256, in 43 characters that are safe in a URL. */
struct label tls_hash(const void *data, size_t length);
/* 144 random bits, likewise. */
struct label tls_secret(void);

/* A new key and its self-signed certificate, as PEM. */
int tls_make_identity(char **ret_pem, struct error *err);
int tls_server_context(const char *pem, SSL_CTX **ret, struct label *pin, struct error *err);
/* With a key that nobody knows. A client that goes by a pin would take the server for an impostor
 * and give up for good, so its handshake ends in the alert `internal_error` instead. */
int tls_makeshift_context(SSL_CTX **ret, struct error *err);
/* From a site's own key and certificate chain, in any order. */
int tls_site_context(const char *pem, SSL_CTX **ret, struct error *err);
/* Of the key that a server answers with. */
void tls_shown_key_hash(const SSL_CTX *server, unsigned char hash[SHA256_DIGEST_LENGTH]);
/* Makes the server answer with the site's certificate whenever `*site` is set. Clients that check
 * the server's pin still get its own. */
void tls_prefer(SSL_CTX *own, SSL_CTX *const *site);

/* Adds the system's certificate authorities. */
void tls_trust_authorities(SSL_CTX *context);
/* Trusts the key with that pin, which must outlive the context. With no pin, trusts the system's
 * certificate authorities instead. */
SSL_CTX *tls_client_context(const char *pin);
/* The host's name is checked only where there is no pin. */
SSL *tls_client(SSL_CTX *context, const char *host);
