#include "source/http/reply.h"

#include "util/text.h"

void http_add_date(struct buffer *to, struct http_date *date)
{
    time_t now = time(NULL);
    if (now != date->second || !date->header[0]) {
        struct tm fields = {0};
        gmtime_r(&now, &fields);
        /* The names are English, since seqd never leaves the C locale. */
        strftime(date->header, sizeof date->header, "Date: %a, %d %b %Y %H:%M:%S GMT\r\n", &fields);
        date->second = now;
    }
    buffer_add_slice(to, slice_of(date->header, sizeof date->header - 1));
}

void http_add_error(struct buffer *to, const char *message)
{
    buffer_add_text(to, "{\"error\": ");
    text_add_json(to, slice_of_text(message));
    buffer_add_text(to, "}\n");
}

void http_add_refusal(struct buffer *to, const char *status, const char *headers,
                      const char *message)
{
    struct buffer body = {0};
    http_add_error(&body, message);
    buffer_format(to, "HTTP/1.1 %s\r\n", status);
    http_add_date(to, &(struct http_date){0});
    buffer_format(to, CONTENT_JSON "%sConnection: close\r\nContent-Length: %zu\r\n\r\n", headers,
                  body.size);
    buffer_add_slice(to, buffer_slice(&body));
    buffer_free(&body);
}

void http_add_tls_required(struct buffer *to)
{
    http_add_refusal(to, "400 Bad Request", "", "this port takes only TLS; use https://");
}
