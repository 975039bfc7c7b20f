/* As in LZ77: the next few rows are looked up among those already stored, and a match is followed as far as it goes.
 * Lookups start at seams, so that like ranks make them at like places. */
#include "analysis/store/parts.h"

#include "analysis/store/batch.h"

/* A part costs as much as two rows, and a match may split one in two, so short matches do not pay. */
enum { MATCH_ROWS_MIN = 9, SEAMLESS_ROWS_MAX = 48 };

/* A layer that is stored once takes a part each time that it repeats. So when a match has been used so many times for
 * each of its rows, a stretch that many times as long is stored from there, for the later ones to follow further. */
enum { USES_PER_ROW = 4, LENGTHENING = 3 };

/* Pages that are not used cost nothing, and growing would copy those that are. */
enum { ROWS_RESERVED = 1 << 19 };

struct parts {
    struct arena *arena;
    struct batch *rows, *parts;
    op_row_vec stored;     /* as in `op_rows`, with offsets for starts */
    struct map by_opening; /* by the hash of the first few rows */
};

struct stretch {
    int32_t first_row;
    int32_t uses; /* its storing is the first */
};

struct part {
    int32_t first_op, first_row, count;
    int64_t start_ps; /* from which its rows count */
};

struct parts *parts_start(struct arena *arena, struct store *store, int64_t run_id)
{
    struct parts *parts = NEW(arena, struct parts);
    *parts = (struct parts){arena_create_packed(arena), batch_start(store, "op_rows", run_id),
                            .parts = batch_start(store, "timeline_parts", run_id)};
    VEC_RESERVE(parts->arena, &parts->stored, ROWS_RESERVED);
    return parts;
}

void parts_finish(struct parts *parts)
{
    batch_finish(parts->rows);
    batch_finish(parts->parts);
}

uint64_t op_rows_hash(const struct op_row *rows, int32_t count)
{
    uint64_t hash = 0;
    for (int32_t i = 0; i < count; i++) /* a sum, so that the processor can work on several terms at once */
        hash += hash_mix(hash_mix(pair_key(i, rows[i].label), (uint64_t)(rows[i].start_ps - rows->start_ps)),
                         (uint64_t)rows[i].duration_ps);
    return hash;
}

/* How many of the rows lie before the first seam that is `least` rows on, or more. */
static int32_t rows_to_seam(const struct op_row *rows, int32_t count, int32_t least)
{
    int32_t most = MIN(count, SEAMLESS_ROWS_MAX), length = MIN(least, most);
    while (length < most && !rows[length].after_seam)
        length++;
    return length;
}

/* How many are as those stored from `first_row` on. It goes back to a seam if that leaves `least`, or else to a
 * multiple of that. */
static int32_t match_length(const struct parts *parts, int32_t first_row, const struct op_row *rows, int32_t count,
                            int32_t least)
{
    const struct op_row *stored = parts->stored.items + first_row;
    int32_t most = MIN(count, parts->stored.count - first_row), length = 0;
    while (length < most && rows[length].label == stored[length].label &&
           rows[length].duration_ps == stored[length].duration_ps &&
           rows[length].start_ps - rows->start_ps == stored[length].start_ps - stored->start_ps)
        length++;
    int32_t seam = length;
    while (seam > least && seam < count && !rows[seam].after_seam)
        seam--;
    return seam > least || seam == length || rows[seam].after_seam ? seam : length - length % least;
}

static void append_rows(struct parts *parts, struct part *part, const struct op_row *rows, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        struct op_row row = rows[i];
        row.start_ps -= part->start_ps;
        VEC_PUSH(parts->arena, &parts->stored, row);
        BATCH_ADD(parts->rows, CELL_INTEGER(row.label), CELL_INTEGER(row.start_ps),
                  cell_unless_negative(row.duration_ps));
    }
    part->count += count;
}

static void add_part(struct parts *parts, int64_t timeline, struct part part)
{
    if (part.count)
        BATCH_ADD(parts->parts, CELL_INTEGER(timeline), CELL_INTEGER(part.first_op), CELL_INTEGER(part.start_ps),
                  CELL_INTEGER(part.first_row), CELL_INTEGER(part.first_row + part.count - 1));
}

void parts_add_timeline(struct parts *parts, int64_t timeline, const op_row_vec *timeline_rows)
{
    struct part fresh = {0}; /* of the rows since the last match */
    for (int32_t op = 0, length; op < timeline_rows->count; op += length) {
        const struct op_row *rows = timeline_rows->items + op;
        int32_t left = timeline_rows->count - op, opening = rows_to_seam(rows, left, MATCH_ROWS_MIN);
        struct stretch *known = MAP_ITEM(parts->arena, &parts->by_opening, op_rows_hash(rows, opening), struct stretch);
        length = known->uses ? match_length(parts, known->first_row, rows, left, opening) : 0;
        if (length >= opening && known->uses++ < (int64_t)USES_PER_ROW * length) {
            add_part(parts, timeline, fresh);
            fresh.count = 0;
            int64_t start_ps = rows->start_ps - parts->stored.items[known->first_row].start_ps;
            add_part(parts, timeline, (struct part){op, known->first_row, length, start_ps});
            continue;
        }
        if (!fresh.count)
            fresh = (struct part){op, parts->stored.count, 0, rows->start_ps};
        *known = (struct stretch){parts->stored.count, 1};
        if (length < opening) {
            length = opening;
        } else {
            int32_t most = (int32_t)MIN((int64_t)LENGTHENING * length, left);
            length = most + rows_to_seam(rows + most, left - most, 0);
        }
        append_rows(parts, &fresh, rows, length);
    }
    add_part(parts, timeline, fresh);
}
