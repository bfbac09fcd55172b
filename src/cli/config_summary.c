#include "cli/config_summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "config/units.h"
#include "output/compressor.h"
#include "schema/path.h"
#include "schema/time_format.h"
#include "util/text.h"

static void add_feature(struct buffer *to, const struct feature *feature)
{
    buffer_format(to, "%s %s", feature->name, feature_type_name(feature->type));
    for (size_t i = 0; i < feature->rank; i++)
        buffer_format(to, "%s%" PRId64, i == 0 ? "[" : ", ", feature->shape[i]);
    buffer_format(to, "%s%s", feature->rank > 0 ? "]" : "",
                  feature->is_held       ? " (held: a step that lacks it takes its latest value)"
                  : feature->has_default ? " (optional)"
                                         : "");
}

/* Brackets may be steps or a part of a key, so say which they were taken for. */
static void add_bracketed_names(struct buffer *to, const struct feature *feature)
{
    for (size_t i = 0; i < feature->from_count; i++) {
        struct slice name = slice_of_text(feature->from[i]);
        struct field_path path;
        struct error ignored;
        if (!strchr(feature->from[i], '[') || !path_parse(name, &path, &ignored))
            continue;
        buffer_format(to, "  %-8s   from the %s ", "", path.count > 1 ? "path" : "key");
        text_add_printable(to, path_literal(name));
        buffer_add_byte(to, '\n');
    }
}

/* Says what stands in for the parts that a `format` lacks. */
static void add_format_notes(struct buffer *to, const char *format)
{
    unsigned fields = time_format_fields(format);
    if (fields & TIME_BIT(EPOCH_S))
        return;
    if (time_fields_lack_year(fields))
        buffer_add_text(to, "; its format has no year, so it takes the latest year that puts the "
                            "time at most a day after _received (in import, the file's "
                            "modification time)");
    if (!(fields & TIME_ANY_DATE))
        buffer_add_text(to, "; its format has no date, so every time falls on 1970-01-01 and "
                            "starts again at midnight (`from: [date, time]` joins two fields)");
    if (!(fields & TIME_BIT(OFFSET_S)))
        buffer_add_text(to, "; read as UTC");
}

static void add_features(struct buffer *to, const char *label, const struct feature *features,
                         size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_format(to, "  %-8s ", i == 0 ? label : "");
        add_feature(to, &features[i]);
        if (features[i].format)
            add_format_notes(to, features[i].format);
        buffer_add_byte(to, '\n');
        add_bracketed_names(to, &features[i]);
    }
}

static void add_gap(struct buffer *to, const struct stream *stream)
{
    const struct bound *gap = &stream->close.gap;
    if (stream->order_by->type == FEATURE_TIMESTAMP)
        buffer_add_text(to, units_format(MEASURE_US, (uint64_t)gap->integer).text);
    else if (stream->order_by->type == FEATURE_FLOAT)
        buffer_format(to, "%g", gap->real);
    else
        buffer_format(to, "%" PRId64, gap->integer);
}

static void add_window(struct buffer *to, const struct stream *stream)
{
    const struct window_rules *window = &stream->window;
    buffer_format(to, "  window   each record is %" PRIu64 " step%s", window->steps,
                  text_plural(window->steps));
    if (stream->order_by) {
        buffer_add_text(to, " at most ");
        add_gap(to, stream);
        buffer_add_text(to, " apart");
    }
    if (window->stride < window->steps)
        buffer_format(to, ", starts %" PRIu64 " after the one before (%" PRIu64 " overlap)",
                      window->stride, window->steps - window->stride);
    else
        buffer_add_text(to, ", overlaps no other");
    if (window->wait_ms > 0)
        buffer_format(to, ", and waits %s for stragglers",
                      units_format(MEASURE_MS, window->wait_ms).text);
    else
        buffer_add_text(to, ", and is written once it is full");
    buffer_add_text(to, "; steps that fill no window go to _incomplete\n");
}

static void add_close(struct buffer *to, const struct stream *stream)
{
    const struct close_rules *close = &stream->close;
    buffer_format(to, "  close    after %s idle", units_format(MEASURE_MS, close->idle_ms).text);
    if (!stream_has_window(stream))
        buffer_format(to, "; cut at %" PRIu64 " steps, %s or %s", close->max_steps,
                      units_format(MEASURE_BYTES, close->max_bytes).text,
                      units_format(MEASURE_MS, close->max_age_ms).text);
    buffer_add_byte(to, '\n');
}

static void add_rules(struct buffer *to, const struct stream *stream)
{
    const struct output_rules *output = &stream->output;
    const struct feature *order_by = stream->order_by;
    buffer_format(to, "  order    by %s%s\n", order_by ? order_by->name : "arrival",
                  order_by && order_by->type == FEATURE_FLOAT ? ", a float32, which holds 7 digits"
                                                              : "");
    if (stream->dedupe_by) {
        buffer_add_text(to, "  dedupe   by ");
        text_add_printable(to, slice_of_text(stream->dedupe_by));
        buffer_format(to, ", for %s\n", units_format(MEASURE_MS, stream->dedupe_window_ms).text);
    }
    if (stream_has_window(stream))
        add_window(to, stream);
    add_close(to, stream);
    buffer_format(to, "  output   .tfrecord%s in %" PRIu64 " shard%s; rotated at %s or %s",
                  compression_suffix(output->compression), output->shards,
                  text_plural(output->shards),
                  units_format(MEASURE_BYTES, output->rotate.max_bytes).text,
                  units_format(MEASURE_MS, output->rotate.max_age_ms).text);
    if (output->rotate.max_records != UINT64_MAX)
        text_add_count(to, " or ", output->rotate.max_records, "record");
    buffer_add_byte(to, '\n');
}

static void add_labelled(struct buffer *to, const char *label, const char *text)
{
    buffer_format(to, "  %-8s ", label);
    text_add_printable(to, slice_of_text(text));
}

static void add_skips(struct buffer *to, const struct match_rules *skip)
{
    for (size_t i = 0; i < skip->count; i++) {
        add_labelled(to, i == 0 ? "skip" : "", skip->items[i].name);
        for (size_t j = 0; j < skip->items[i].value_count; j++) {
            buffer_add_text(to, j == 0 ? " is " : " or ");
            text_add_printable(to, slice_of_text(skip->items[i].values[j]));
        }
        buffer_add_byte(to, '\n');
    }
}

/* Shows the width that rows must have, and the delimiter with its spaces. */
static void add_csv(struct buffer *to, const struct csv_rules *csv)
{
    if (csv->column_count == 0 && !csv->delimiter.text[0] && !csv->encoding)
        return;
    if (csv->column_count == 0)
        buffer_add_text(to, "  csv      with a header");
    else if (csv->header_line == 0)
        buffer_format(to, "  csv      %zu columns and no header", csv->column_count);
    else
        buffer_format(to, "  csv      %zu columns, from line %" PRIu64, csv->column_count,
                      csv->header_line + 1);
    if (csv->delimiter.is_whitespace) {
        buffer_add_text(to, "; divided by whitespace");
    } else if (csv->delimiter.text[0]) {
        buffer_add_text(to, "; divided by ");
        text_add_quoted(to, slice_of_text(csv->delimiter.text), QUOTE_TERMINAL);
    }
    if (csv->encoding) {
        buffer_add_text(to, "; in ");
        text_add_printable(to, slice_of_text(csv->encoding));
    }
    buffer_add_byte(to, '\n');
}

static void add_route_settings(struct buffer *to, const struct sender_route *route, bool has_tokens)
{
    if (route->is_pixel)
        buffer_add_text(to, ", GET: one event from the query, which any web page can send");
    if (route->events_at) {
        buffer_add_text(to, ", events at ");
        text_add_printable(to, slice_of_text(route->events_at));
    }
    if (route->token_at) {
        buffer_add_text(to, ", token at ");
        text_add_printable(to, slice_of_text(route->token_at));
        buffer_add_text(to, has_tokens ? "" : " (not checked: the stream has no tokens)");
    }
    buffer_add_byte(to, '\n');
}

static void add_senders(struct buffer *to, const struct access *access, const struct config *config)
{
    size_t count = access->tokens.count;
    if (count > 0)
        buffer_format(to, "  senders  need a token (%zu listed)\n", count);
    else
        buffer_add_text(to, "  senders  need no token\n");
    for (size_t i = 0; config->http.is_on && i < access->route_count; i++) {
        add_labelled(to, i == 0 ? "routes" : "", access->routes[i].path);
        add_route_settings(to, &access->routes[i], count > 0);
    }
    for (size_t i = 0; config->http.is_on && i < access->origins.count; i++) {
        add_labelled(to, i == 0 ? "origins" : "", access->origins.items[i]);
        buffer_add_byte(to, '\n');
    }
    for (size_t i = 0; i < access->topics.count; i++) {
        add_labelled(to, i == 0 ? "mqtt" : "", access->topics.items[i]);
        buffer_add_text(to, config->mqtt.is_on ? "\n" : " (not served: listen.mqtt is off)\n");
    }
    if (access->lines.is_on)
        buffer_format(to, "  lines    %s\n", access->lines.text);
}

/* The options may hold passwords. */
static void add_source(struct buffer *to, const struct kafka_source *source)
{
    if (!source->topic)
        return;
    buffer_format(to, "  source   the Kafka topic %s at ", source->topic);
    text_add_printable(to, slice_of_text(source->brokers));
    buffer_format(to, ", at first from its %s\n", source->starts_at_latest ? "end" : "beginning");
}

static void add_stream(struct buffer *to, const struct stream *stream, const struct config *config)
{
    buffer_format(to, "%s, version %" PRIu64 "%s\n", stream->name, stream->version,
                  stream->access.is_public ? ", public" : "");
    add_features(to, "key", &stream->key, 1);
    add_features(to, "context", stream->context, stream->context_count);
    add_features(to, "steps", stream->steps, stream->step_count);
    if (stream->audio.converts)
        buffer_format(to, "  audio    whole files are converted to %" PRIu64 " Hz%s\n",
                      stream->audio.sample_rate, stream->audio.channels == 1 ? ", mono" : "");
    add_skips(to, &stream->skip);
    add_rules(to, stream);
    if (stream->archive)
        buffer_format(to, "  archive  each event as it came, in _raw/%s\n", stream->name);
    if (stream->live_steps > 0)
        buffer_format(
            to, "  live     the last %" PRIu64 " steps can be read; snapshots in _served/%s\n",
            stream->live_steps, stream->name);
    if (stream_has_rate(stream))
        buffer_format(
            to, "  rate     %" PRIu64 " steps a second for each key, in bursts of %" PRIu64 "\n",
            stream->rate.per_second, stream->rate.burst);
    add_csv(to, &stream->csv);
    add_source(to, &stream->access.source);
    add_senders(to, &stream->access, config);
    buffer_add_byte(to, '\n');
}

static const char *tls_note(const struct config *config, const struct address *address)
{
    return config->tls_cert && address->is_on ? " with TLS" : "";
}

void config_summary_print(const struct config *config, const char *path)
{
    struct buffer text = {0};
    for (size_t i = 0; i < config->stream_count; i++)
        add_stream(&text, config->streams[i], config);
    text_add_printable(&text, slice_of_text(path));
    buffer_format(&text, " is valid: http %s%s, tcp %s%s, ", config->http.text,
                  tls_note(config, &config->http), config->tcp.text,
                  tls_note(config, &config->tcp));
    if (config->mqtt.is_on)
        buffer_format(&text, "mqtt %s%s, ", config->mqtt.text, tls_note(config, &config->mqtt));
    buffer_format(&text, "admin %s, records in ", config->admin.text);
    text_add_printable(&text, slice_of_text(config->output_dir));
    puts(buffer_text(&text));
    buffer_free(&text);
}
