#include "witness.h"

#include <xxhash.h>

#include "entry/entry.h"
#include "record/encoder.h"

static void take(void *context, const struct sequence *sequence)
{
    struct witness *witness = context;
    struct buffer record = {0};
    struct encoder *encoder = encoder_new(sequence->stream);
    encoder_add(encoder, sequence, &record);
    ARRAY_ADD(witness->record_hashes, XXH3_64bits(record.data, record.size));
    erasures_witness_record(&witness->erasures, witness->senders, sequence->key,
                            buffer_slice(&record));
    encoder_free(encoder);
    buffer_free(&record);
    bool has_first_rules = sessions_rules(witness->sessions)->version == 1;
    figures.cuts_by_the_first_rules += sequence->closed_by == CLOSED_BY_MEMORY && has_first_rules;
    figures.cuts_by_later_rules += sequence->closed_by == CLOSED_BY_MEMORY && !has_first_rules;
    figures.cuts_for_schema += sequence->closed_by == CLOSED_BY_SCHEMA;
}

static void serve(void *context, const struct stream *stream, const struct served_record *record,
                  int64_t wall_ms)
{
    (void)stream, (void)wall_ms;
    struct witness *witness = context;
    erasures_witness_record(&witness->erasures, witness->senders, record->key, record->bytes);
}

static void retire(void *context, const struct stream *stream)
{
    (void)context;
    (void)stream;
}

void witness_init(struct witness *witness, struct senders *senders)
{
    *witness = (struct witness){senders, .sessions = sessions_new((struct sink){
                                             take, retire, .context = witness, .serve = serve})};
}

void witness_release(struct witness *witness)
{
    sessions_free(witness->sessions);
    free(witness->record_hashes.items);
    erasures_release(&witness->erasures);
}

static void apply(struct witness *witness, struct slice entry)
{
    struct error error;
    if (entry.data[0] == ENTRY_BATCH)
        senders_witness(witness->senders, entry);
    erasures_witness_entry(&witness->erasures, witness->senders, entry, witness->position);
    figures.change_overs_with_sessions += entry.data[0] == ENTRY_RULES &&
                                          sessions_rules(witness->sessions)->version == 1 &&
                                          sessions_prospect(witness->sessions).bytes > 0;
    EXPECT(sessions_apply(witness->sessions, entry, &error), "%s", error.message);
    if (entry.data[0] == ENTRY_TICK) {
        int64_t day = sessions_wall_ms(witness->sessions) / DAY_MS;
        witness->first_day = witness->first_day ? witness->first_day : day;
        witness->last_day = MAX(witness->last_day, day);
        figures.ticks_in_an_earlier_day += day < witness->last_day;
    }
    if (entry.data[0] == ENTRY_FLUSH) {
        witness->flush_position = witness->position;
        witness->flush_records = witness->record_hashes.count;
    }
}

void witness_read(struct witness *witness, const struct wal_dir *log, uint64_t end)
{
    witness->reader.dir = *log;
    witness->reader.position = witness->position;
    while (witness->position < end) {
        struct error error;
        EXPECT(wal_reader_next_frame(&witness->reader, end, &error), "%s", error.message);
        uint64_t size = witness->reader.position - witness->position;
        witness->largest_frame_bytes = MAX(witness->largest_frame_bytes, size);
        witness->position += size;
        for (struct slice entry; wal_reader_next_entry(&witness->reader, &entry);)
            apply(witness, entry);
    }
}

void witness_close_log(struct witness *witness)
{
    wal_reader_close(&witness->reader);
}
