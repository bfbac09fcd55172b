#include "session/overview.h"

/* A tree's keys are signed. Flipping the top bit maps figures to keys in order, and back. */
#define TOP_BIT (UINT64_C(1) << 63)

static int64_t key_of(uint64_t figure)
{
    return (int64_t)(figure ^ TOP_BIT);
}

static uint64_t figure_of(const struct tree_node *node)
{
    return (uint64_t)node->key ^ TOP_BIT;
}

void overview_init(struct overview *overview)
{
    *overview = (struct overview){0};
    list_init(&overview->unreported);
}

void overview_join(struct overview *overview, struct overview_row *row)
{
    *row = (struct overview_row){.number = tree_count(&overview->rankings[0])};
    list_init(&row->in_unreported);
    for (enum ranking ranking = 0; ranking < RANKING_COUNT; ranking++)
        tree_insert(&overview->rankings[ranking], &row->in_rankings[ranking], key_of(0));
    overview_touch(overview, row);
}

void overview_touch(struct overview *overview, struct overview_row *row)
{
    if (!row->is_touched)
        tree_insert(&overview->touched, &row->in_touched, (int64_t)row->number);
    row->is_touched = true;
}

void overview_touch_up_to(struct overview *overview, enum ranking ranking, uint64_t most)
{
    TREE_EACH (node, &overview->rankings[ranking]) {
        if (figure_of(node) > most)
            break;
        struct tree_node *nodes_of_row = node - ranking;
        overview_touch(overview, CONTAINER_OF(nodes_of_row, struct overview_row, in_rankings));
    }
}

struct overview_row *overview_next_touched(const struct overview *overview,
                                           const struct overview_row *row)
{
    struct tree_node *node = row ? tree_next(&row->in_touched) : tree_first(&overview->touched);
    return node ? CONTAINER_OF(node, struct overview_row, in_touched) : NULL;
}

void overview_set(struct overview *overview, struct overview_row *row,
                  const struct stream_figures *figures)
{
    assert(row->is_touched);
    overview->bytes += figures->bytes - row->figures.bytes;
    overview->files += figures->files - row->figures.files;
    for (enum ranking ranking = 0; ranking < RANKING_COUNT; ranking++) {
        if (figures->ranked[ranking] == row->figures.ranked[ranking])
            continue;
        struct tree *tree = &overview->rankings[ranking];
        tree_remove(tree, &row->in_rankings[ranking]);
        tree_insert(tree, &row->in_rankings[ranking], key_of(figures->ranked[ranking]));
    }
    row->figures = *figures;
    tree_remove(&overview->touched, &row->in_touched);
    row->is_touched = false;
    if (list_is_empty(&row->in_unreported))
        list_append(&overview->unreported, &row->in_unreported);
}

uint64_t overview_least(const struct overview *overview, enum ranking ranking)
{
    const struct tree_node *first = tree_first(&overview->rankings[ranking]);
    return first ? figure_of(first) : UINT64_MAX;
}

uint64_t overview_greatest(const struct overview *overview, enum ranking ranking)
{
    const struct tree_node *last = tree_floor(&overview->rankings[ranking], INT64_MAX);
    return last ? figure_of(last) : 0;
}
