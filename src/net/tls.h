/* TLS for one connection: encrypted bytes to plain ones, and back.
 *
 * It does no I/O and never waits. Each call adds to `to_send` what must go to the peer, even if it
 * fails. One thread uses it at a time. */
#pragma once

#include "net/tls_identity.h"

/* What OpenSSL may hold for a connection, whatever the peer does. Most of the first is for a
 * ClientHello, for which it sets aside as much as the peer announces. */
#define TLS_HANDSHAKE_BYTES (256 * KIB)
#define TLS_ESTABLISHED_BYTES (40 * KIB)

/* tls_receive() may give this much more than it is given, by completing a record. */
#define TLS_SURPLUS_BYTES (17 * KIB)

enum tls_status {
    TLS_HANDSHAKING,
    TLS_ESTABLISHED,
    TLS_ENDED,  /* the peer will send no more, but may still read */
    TLS_FAILED, /* only tls_close() and tls_free() may follow */
};

struct tls;

/* Cheap: the work begins with the peer's first byte. Holds the identity. */
struct tls *tls_new(struct tls_identity *identity,
                    void (*add_tls_required_reply)(struct buffer *to));
/* Harmless for NULL. */
void tls_free(struct tls *tls);

/* Takes all of `encrypted`, which is not empty. `plain` must have room for that much and
 * TLS_SURPLUS_BYTES. A failed handshake is logged, and a peer that speaks plain HTTP gets the reply
 * that was given to tls_new(). */
enum tls_status tls_receive(struct tls *tls, struct slice encrypted, struct buffer *plain,
                            struct buffer *to_send);
/* Once the handshake is over. */
bool tls_send(struct tls *tls, struct slice plain, struct buffer *to_send);
/* Adds a close_notify, unless the handshake is unfinished or something has failed. */
void tls_close(struct tls *tls, struct buffer *to_send);
