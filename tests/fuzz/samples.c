#include "config/load.h"
#include "fuzz.h"

static const char *const samples[SAMPLE_COUNT][2] = {
    {"s", "{session_key: k, context: {c: int64}, steps: {a: int64}}"},
    {"s", "{version: 2, session_key: k, dedupe_by: e, dedupe_window: 50ms, order_by: a,"
          " context: {c: int64, d: {type: string, default: x, keep: first}},"
          " steps: {a: int64, e: {type: string, default: ''}},"
          " close: {idle: 100ms, max_age: 70ms, max_steps: 4, grace: 10ms, gap: 5, min_steps: 2}}"},
    {"s",
     "{version: 3, session_key: k, dedupe_by: m.id, unknown: reject, order_by: b,"
     " steps: {b: {type: float, default: 0.5, allow_nan: true}, e: {type: string, default: y}},"
     " close: {max_bytes: 100B, gap: 1.5, when: {e: [buy], code: [7, true]}}}"},
    {"shapes", "{session_key: k, steps_at: m.steps,"
               " context: {c: {type: bytes, shape: [-1], default: []}}, steps: {"
               " f: {type: float, shape: [2, 3], dims: [rows, cols], default: 0, min: -9, max: 9},"
               " r: {type: int64, shape: [-1, 2], default: []},"
               " s: {type: string, shape: [2], default: [p, qq], missing: [none]},"
               " v: {type: int64, shape: [3], from: [x, y, z], missing: [-200], default: 300}}}"},
    {"times",
     "{session_key: k, order_by: t, dedupe_by: t, close: {gap: 1s},"
     " context: {at: {type: timestamp, from: _received}}, steps: {"
     " t: {type: timestamp, unit: s}, n: {type: timestamp, unit: ns, default: 1e18},"
     " p: {type: timestamp, from: [d, h], format: '%d/%m/%Y %H.%M.%S %z', default: 1e12}}}"},
    {"paths", "{session_key: key, dedupe_by: c, close: {when: {m.y: [1]}},"
              " context: {key: {type: int64, from: m.k}, c: {type: float, from: m.x.c}}, steps: {"
              " a: {type: int64, from: m.x.a, min: 0}, s: {type: string, from: m, default: ''}}}"},
    {"bytes", "{session_key: k, dedupe_by: b, steps: {b: bytes}}"},
    {"audio", "{session_key: k, dedupe_by: i, audio: {feature: w, sample_rate: 8000},"
              " context: {c: {type: int64, default: 0}}, close: {max_steps: 3, idle: 100ms},"
              " steps: {w: {type: float, shape: [3, 2]}, v: {type: string, default: x}}}"},
};

struct stream *sample_stream(size_t index)
{
    static struct stream *streams[SAMPLE_COUNT];
    struct error error;
    if (!streams[index])
        streams[index] = config_parse_stream(slice_of_text(samples[index][0]),
                                             slice_of_text(samples[index][1]), &error);
    assert(streams[index]);
    return streams[index];
}
