/* Nothing but the table belongs here, so that a test can link another in its place. */
#include "session/session_rules.h"

const struct session_rules session_rules_table[] = {
    {
        .version = 1,
        .state_divisor = 2,
        .ids_divisor = 4,
        .record_divisor = 8,
        .resting_divisor = 2,
        .session_bytes = 168,
        .allocation_bytes = 16,
        .partial_step_bytes = 32,
        .sample_bytes = 4,
        .step_work_bytes = 32,
        .run_bytes = 192,
        .item_bytes = 88,
        .id_bytes = 40,
        .producer_bytes = 144,
        .range_bytes = 16,
        .producer_ranges_max = 4096,
        .kept_capacity_max = 64 * KIB,
    },
    {
        .version = 2,
        .is_for_neighbours = true,
        .largest_gives_way = true,
        .marks_stretches = true,
        .state_divisor = 2,
        .ids_divisor = 4,
        .record_divisor = 8,
        .resting_divisor = 2,
        .session_bytes = 168,
        .allocation_bytes = 16,
        .partial_step_bytes = 32,
        .sample_bytes = 4,
        .step_work_bytes = 32,
        .run_bytes = 192,
        .item_bytes = 88,
        .id_bytes = 40,
        .producer_bytes = 144,
        .range_bytes = 16,
        .producer_ranges_max = 4096,
        .kept_capacity_max = 64 * KIB,
    },
};

const size_t session_rules_count = COUNT_OF(session_rules_table);
