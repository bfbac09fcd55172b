/* A TLS identity: a certificate chain with its key, and the TLS settings for connections.
 *
 * It never changes, and is reference-counted. Each connection holds the one under which it was
 * accepted, so replacing it disturbs none. Any thread may call these. */
#pragma once

#include "config/config.h"

struct tls_identity;
struct ssl_st;

/* Reads the files that the config names. `*identity` is NULL if it names none. A failure is an
 * ERROR_INPUT that names the key and the file. */
bool tls_identity_load(const struct config *config, struct tls_identity **identity,
                       struct error *error);
/* Whether tls_identity_load() would succeed. */
bool tls_identity_check(const struct config *config, struct error *error);

struct tls_identity *tls_identity_hold(struct tls_identity *identity);
/* Harmless for NULL. */
void tls_identity_release(struct tls_identity *identity);

/* The bytes that pass between OpenSSL and a socket, during one call of OpenSSL's. */
struct tls_wire {
    struct slice received;
    struct buffer *to_send;
};

/* The server's end of a new connection over `wire`, or NULL. Free it with SSL_free(), before the
 * identity is released. */
struct ssl_st *tls_identity_accept(struct tls_identity *identity, struct tls_wire *wire);

/* Tells the operator of a failed handshake, unless there has been such a report lately. */
void tls_identity_report(struct tls_identity *identity, const char *reason);

/* The reason for OpenSSL's first failure on this thread, as static text. Forgets them all. */
const char *tls_take_reason(void);
