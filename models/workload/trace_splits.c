#include "models/workload/trace_splits.h"

#include "base/format.h"

enum { MATRIX_CELLS_MAX = 1 << 28 /* in all of a trace's calls */ };

typedef VEC(const struct trace_row *) row_vec;

static int64_t sent(const struct trace_row *row, int32_t to, int32_t members)
{
    return row->splits ? row->splits->sends.items[to] : row->bytes / members;
}

/* `rows` has each member's row, or null if it was not traced. Such a member sends a traced one what that received, and
 * otherwise sends as `known` does, counting from itself. */
static struct call *join(struct arena *arena, const struct trace_row *const *rows, int32_t members, int32_t known)
{
    int64_t *matrix = NEW_ARRAY(arena, int64_t, (int64_t)members * members);
    struct call call = {.op = CALL_ALL_TO_ALL, .matrix = matrix};
    for (int32_t from = 0; from < members; from++) {
        int64_t total = 0;
        for (int32_t to = 0; to < members; to++) {
            const struct trace_splits *receiver = rows[to] ? rows[to]->splits : NULL;
            *matrix = rows[from] ? sent(rows[from], to, members)
                      : receiver && receiver->receives.count
                          ? receiver->receives.items[from]
                          : sent(rows[known], (to - from + known + members) % members, members);
            total += *matrix++;
        }
        call.bytes = MAX(call.bytes, total);
    }
    return arena_copy(arena, &call, 1, sizeof call);
}

static bool join_group(struct arena *arena, const struct trace *trace, int32_t group, struct map *calls, int64_t *cells)
{
    const int32_vec *ranks = &trace->groups.items[group].ranks;
    row_vec *made = NEW_ARRAY(arena, row_vec, ranks->count); /* each member's all-to-alls */
    int32_t count = 0;
    for (int32_t member = 0; member < ranks->count; member++) {
        VEC_EACH(row, &trace->ranks[ranks->items[member]].rows)
            if (row->action == TRACE_COLLECTIVE && row->op == CALL_ALL_TO_ALL && row->group == group)
                VEC_PUSH(arena, &made[member], row);
        count = MAX(count, made[member].count);
    }
    const struct trace_row **rows = NEW_ARRAY(arena, const struct trace_row *, ranks->count);
    for (int32_t ordinal = 0; ordinal < count; ordinal++) {
        int32_t known = -1;
        for (int32_t member = 0; member < ranks->count; member++) {
            rows[member] = ordinal < made[member].count ? made[member].items[ordinal] : NULL;
            known = known < 0 && rows[member] && rows[member]->splits ? member : known;
        }
        if (known < 0)
            continue;
        if ((*cells += (int64_t)ranks->count * ranks->count) > MATRIX_CELLS_MAX)
            return false;
        struct call *call = join(arena, rows, ranks->count, known);
        for (int32_t member = 0; member < ranks->count; member++)
            if (rows[member])
                *map_slot(arena, calls, (uintptr_t)rows[member]) = call;
    }
    return true;
}

bool trace_join_splits(struct arena *arena, const struct trace *trace, struct map *calls, struct error *error)
{
    bool *is_split = NEW_ARRAY(arena, bool, trace->groups.count);
    for (int32_t rank = 0; rank < trace->rank_count; rank++)
        VEC_EACH(row, &trace->ranks[rank].rows)
            is_split[row->group] |= row->splits != NULL;
    int64_t cells = 0;
    for (int32_t group = 0; group < trace->groups.count; group++)
        if (is_split[group] && !join_group(arena, trace, group, calls, &cells))
            return FAIL(
                error, "the trace's uneven all-to-alls join more than %s pairs of ranks, the limit; replay fewer steps",
                format_count(MATRIX_CELLS_MAX).text);
    return true;
}
