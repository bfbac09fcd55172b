/* The overview: sums and extremes over all streams, at a cost that does not grow with their number.
 *
 * Every entry of the log is followed by questions about all streams: what is due next, and how much
 * disk must be kept free. But an entry changes few of them. So whoever is about to change a stream
 * touches its row here, and after the entry only the touched rows get new figures (figures.h).
 *
 * All of it follows from the streams' state, so no dump holds it. It allocates nothing. */
#pragma once

#include "util/list.h"
#include "util/tree.h"

/* The figures by which the streams are kept in order. A time is UINT64_MAX if there is none. */
enum ranking {
    RANK_DUE_MS,      /* when a session or a window is next due */
    RANK_IDS_DUE_MS,  /* when an id or a producer is next forgotten */
    RANK_IDS_WAIT_MS, /* how long those can wait for a tick */
    RANK_CONTEXT_BYTES,
    RANK_GROWTH_BYTES,
    RANK_GAPS,
    RANKING_COUNT,
};

struct stream_figures {
    uint64_t bytes; /* these two are added up */
    uint64_t files;
    uint64_t ranked[RANKING_COUNT];
};

struct overview {
    uint64_t bytes;
    uint64_t files;
    struct tree rankings[RANKING_COUNT];
    struct tree touched;    /* by the rows' numbers */
    struct link unreported; /* the rows that have been set since they were last reported */
};

/* One stream's part of the overview. */
struct overview_row {
    size_t number; /* counts the rows in the order in which they joined */
    struct stream_figures figures;
    struct tree_node in_rankings[RANKING_COUNT];
    bool is_touched;
    struct tree_node in_touched;
    struct link in_unreported;
};

void overview_init(struct overview *overview);
/* Starts the row, which is touched. It stays for as long as the overview is used. */
void overview_join(struct overview *overview, struct overview_row *row);

void overview_touch(struct overview *overview, struct overview_row *row);
/* Touches the rows whose figure is at most this. */
void overview_touch_up_to(struct overview *overview, enum ranking ranking, uint64_t most);
/* The touched row with the next number after `row`, or the first for NULL; NULL if there is none.
 * Rows may be touched between two calls. */
struct overview_row *overview_next_touched(const struct overview *overview,
                                           const struct overview_row *row);
/* Gives a touched row its new figures. It is then no longer touched, but unreported. */
void overview_set(struct overview *overview, struct overview_row *row,
                  const struct stream_figures *figures);

/* With no rows, these are UINT64_MAX and 0. */
uint64_t overview_least(const struct overview *overview, enum ranking ranking);
uint64_t overview_greatest(const struct overview *overview, enum ranking ranking);
