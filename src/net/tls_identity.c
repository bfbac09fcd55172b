#include "net/tls_identity.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <sys/stat.h>

#include "util/alloc.h"
#include "util/files.h"
#include "util/log.h"
#include "util/log_limit.h"

#define PEM_MAX_BYTES MIB
/* For TLS 1.2; every cipher of 1.3 has forward secrecy and authenticated encryption already. */
#define CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"

struct tls_identity {
    SSL_CTX *context;
    BIO_METHOD *wire_method;
    _Atomic size_t holders;
    _Atomic uint64_t quiet_until_us;
};

const char *tls_take_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason ? reason : "OpenSSL gives no reason";
}

/* A BIO over struct tls_wire. OpenSSL's own memory BIO would copy each byte, and never shrink. */

static int read_wire(BIO *bio, char *to, size_t room, size_t *size)
{
    struct slice *received = &((struct tls_wire *)BIO_get_data(bio))->received;
    BIO_clear_retry_flags(bio);
    *size = MIN(room, received->size);
    if (*size == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(to, received->data, *size);
    *received = slice_of(received->data + *size, received->size - *size);
    return 1;
}

static int write_wire(BIO *bio, const char *bytes, size_t size, size_t *written)
{
    buffer_add(((struct tls_wire *)BIO_get_data(bio))->to_send, bytes, size);
    *written = size;
    return 1;
}

static long control_wire(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

SSL *tls_identity_accept(struct tls_identity *identity, struct tls_wire *wire)
{
    SSL *ssl = SSL_new(identity->context);
    BIO *bio = ssl ? BIO_new(identity->wire_method) : NULL;
    if (!bio) {
        SSL_free(ssl);
        return NULL;
    }
    BIO_set_data(bio, wire);
    SSL_set_bio(ssl, bio, bio);
    SSL_set_accept_state(ssl);
    return ssl;
}

/* Loading */

/* Senders keep their connections, so resumption would save little. Without it there is no cache to
 * count against the budget, and no ticket key to guard. */
static bool set_options(struct tls_identity *identity)
{
    SSL_CTX *context = identity->context = SSL_CTX_new(TLS_server_method());
    BIO_METHOD *method = identity->wire_method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "wire");
    if (!context || !method)
        return false;
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    return SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) &&
           SSL_CTX_set_cipher_list(context, CIPHERS) && SSL_CTX_set_num_tickets(context, 0) &&
           BIO_meth_set_read_ex(method, read_wire) && BIO_meth_set_write_ex(method, write_wire) &&
           BIO_meth_set_ctrl(method, control_wire);
}

/* OpenSSL would otherwise ask on the terminal. */
static int refuse_passphrase(char *to, int room, int is_writing, void *was_asked)
{
    (void)to, (void)room, (void)is_writing;
    *(bool *)was_asked = true;
    return -1;
}

static bool use_chain(SSL_CTX *context, BIO *pem, const char *path, struct error *error)
{
    bool is_encrypted = false;
    size_t count = 0;
    for (X509 *next; (next = PEM_read_bio_X509(pem, NULL, refuse_passphrase, &is_encrypted));) {
        bool is_used = count++ == 0 ? SSL_CTX_use_certificate(context, next)
                                    : SSL_CTX_add1_chain_cert(context, next);
        X509_free(next);
        if (!is_used)
            return error_set(error, "%s: certificate %zu cannot be used: %s", path, count,
                             tls_take_reason());
    }
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
        return error_set(error, "%s: certificate %zu is damaged: %s", path, count + 1,
                         tls_take_reason());
    return count > 0 || error_set(error, "%s holds no certificate in PEM form", path);
}

static bool use_key(SSL_CTX *context, BIO *pem, const char *path, struct error *error)
{
    bool is_encrypted = false;
    EVP_PKEY *key = PEM_read_bio_PrivateKey(pem, NULL, refuse_passphrase, &is_encrypted);
    if (!key && is_encrypted)
        return error_set(error, "%s is encrypted; remove its passphrase with `openssl pkey`", path);
    if (!key)
        return error_set(error, "%s holds no private key in PEM form", path);
    /* SSL_CTX_use_PrivateKey() alone would accept a key of another algorithm, as part of a second
     * certificate and key. */
    bool is_used = X509_check_private_key(SSL_CTX_get0_certificate(context), key) &&
                   SSL_CTX_use_PrivateKey(context, key);
    EVP_PKEY_free(key);
    return is_used ||
           error_set(error, "%s is not the key of the first certificate in tls.cert", path);
}

/* A pipe would keep a reload waiting for a writer. */
static bool read_pem(const char *path, struct buffer *text, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 &&
        (!S_ISREG(status.st_mode) || (size_t)status.st_size > PEM_MAX_BYTES))
        return error_set(error, "%s is not a regular file of at most 1MiB", path);
    return file_load(path, text, error);
}

static bool use_file(SSL_CTX *context, const char *config_key, const char *path,
                     bool (*use)(SSL_CTX *, BIO *, const char *, struct error *),
                     struct error *error)
{
    struct buffer text = {0};
    bool is_used = read_pem(path, &text, error);
    if (is_used) {
        BIO *pem = BIO_new_mem_buf(buffer_slice(&text).data, (int)text.size);
        is_used = pem ? use(context, pem, path, error) : error_set(error, "%s", tls_take_reason());
        BIO_free(pem);
    }
    if (text.data)
        OPENSSL_cleanse(text.data, text.size);
    buffer_free(&text);
    ERR_clear_error();
    return is_used || error_prefix(error, "%s", config_key);
}

static bool fill(struct tls_identity *identity, const struct config *config, struct error *error)
{
    if (!set_options(identity))
        return error_set(error, "tls: OpenSSL cannot be set up: %s", tls_take_reason());
    return use_file(identity->context, "tls.cert", config->tls_cert, use_chain, error) &&
           use_file(identity->context, "tls.key", config->tls_key, use_key, error);
}

bool tls_identity_load(const struct config *config, struct tls_identity **identity,
                       struct error *error)
{
    *identity = config->tls_cert ? tls_identity_hold(alloc_zeroed(1, sizeof **identity)) : NULL;
    if (!*identity || fill(*identity, config, error))
        return true;
    tls_identity_release(*identity);
    *identity = NULL;
    error->kind = ERROR_INPUT;
    return false;
}

bool tls_identity_check(const struct config *config, struct error *error)
{
    struct tls_identity *identity;
    bool is_loaded = tls_identity_load(config, &identity, error);
    tls_identity_release(identity);
    return is_loaded;
}

struct tls_identity *tls_identity_hold(struct tls_identity *identity)
{
    identity->holders++;
    return identity;
}

void tls_identity_release(struct tls_identity *identity)
{
    if (!identity || --identity->holders > 0)
        return;
    SSL_CTX_free(identity->context);
    BIO_meth_free(identity->wire_method);
    free(identity);
}

void tls_identity_report(struct tls_identity *identity, const char *reason)
{
    if (log_limit_allows(&identity->quiet_until_us))
        log_message(LEVEL_WARNING, "tls: a handshake failed: %s", reason);
}
