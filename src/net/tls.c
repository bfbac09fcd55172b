#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "util/alloc.h"

/* Several times what any client sends. It bounds the copies that OpenSSL keeps of a ClientHello. */
#define HANDSHAKE_INPUT_MAX_BYTES (16 * KIB)

struct tls {
    struct tls_identity *identity;
    void (*add_tls_required_reply)(struct buffer *to);
    SSL *ssl; /* NULL before the first byte */
    struct tls_wire wire;
    size_t handshake_input_bytes;
    bool is_established;
};

struct tls *tls_new(struct tls_identity *identity,
                    void (*add_tls_required_reply)(struct buffer *to))
{
    struct tls *tls = alloc_zeroed(1, sizeof *tls);
    tls->identity = tls_identity_hold(identity);
    tls->add_tls_required_reply = add_tls_required_reply;
    return tls;
}

void tls_free(struct tls *tls)
{
    if (!tls)
        return;
    SSL_free(tls->ssl);
    tls_identity_release(tls->identity);
    free(tls);
}

static enum tls_status fail_handshake(struct tls *tls, const char *reason)
{
    tls_identity_report(tls->identity, reason);
    return TLS_FAILED;
}

static enum tls_status begin(struct tls *tls)
{
    uint8_t first = tls->wire.received.data[0];
    if (first >= 'A' && first <= 'Z') {
        tls->add_tls_required_reply(tls->wire.to_send);
        return fail_handshake(tls, "the sender speaks plain HTTP, and must use https://");
    }
    if (first != SSL3_RT_HANDSHAKE)
        return fail_handshake(tls, "the sender does not speak TLS");
    tls->ssl = tls_identity_accept(tls->identity, &tls->wire);
    return tls->ssl ? TLS_HANDSHAKING : fail_handshake(tls, tls_take_reason());
}

static enum tls_status shake_hands(struct tls *tls)
{
    if (!tls->ssl && begin(tls) == TLS_FAILED)
        return TLS_FAILED;
    tls->handshake_input_bytes += tls->wire.received.size;
    int result = SSL_do_handshake(tls->ssl);
    tls->is_established = result == 1;
    if (tls->is_established)
        return TLS_ESTABLISHED;
    if (SSL_get_error(tls->ssl, result) != SSL_ERROR_WANT_READ)
        return fail_handshake(tls, tls_take_reason());
    if (tls->handshake_input_bytes > HANDSHAKE_INPUT_MAX_BYTES)
        return fail_handshake(tls, "the sender's part of it is too long");
    return TLS_HANDSHAKING;
}

static enum tls_status read_records(struct tls *tls, struct buffer *plain)
{
    size_t size;
    while (SSL_read_ex(tls->ssl, plain->data + plain->size, plain->capacity - plain->size, &size))
        plain->size += size;
    int cause = SSL_get_error(tls->ssl, 0);
    if (cause == SSL_ERROR_WANT_READ)
        return TLS_ESTABLISHED;
    if (cause == SSL_ERROR_ZERO_RETURN)
        return TLS_ENDED;
    tls->is_established = false;
    return TLS_FAILED;
}

enum tls_status tls_receive(struct tls *tls, struct slice encrypted, struct buffer *plain,
                            struct buffer *to_send)
{
    assert(encrypted.size > 0 &&
           encrypted.size + TLS_SURPLUS_BYTES <= plain->capacity - plain->size);
    /* SSL_get_error() would take another connection's failure for this one's. */
    ERR_clear_error();
    tls->wire = (struct tls_wire){encrypted, to_send};
    enum tls_status status = tls->is_established ? TLS_ESTABLISHED : shake_hands(tls);
    return status == TLS_ESTABLISHED ? read_records(tls, plain) : status;
}

bool tls_send(struct tls *tls, struct slice plain, struct buffer *to_send)
{
    assert(tls->is_established);
    size_t written;
    tls->wire = (struct tls_wire){.to_send = to_send};
    tls->is_established =
        plain.size == 0 || SSL_write_ex(tls->ssl, plain.data, plain.size, &written);
    return tls->is_established;
}

void tls_close(struct tls *tls, struct buffer *to_send)
{
    tls->wire = (struct tls_wire){.to_send = to_send};
    if (tls->is_established)
        SSL_shutdown(tls->ssl);
    tls->is_established = false;
}
