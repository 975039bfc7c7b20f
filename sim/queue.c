#include "sim/queue.h"

#include "sim/prefetch.h"

enum { HEAP_LIMIT_MIN = 48, BATCHES_TAKEN = 12 };

static enum phase phase_of(const struct queue_batch *batch)
{
    return (enum phase)(batch->order >> 63);
}

static struct queue_tail *tail_of(struct queue *queue, int64_t time_ps, enum phase phase)
{
    return &queue->recent[((uint64_t)time_ps * 0x9e3779b97f4a7c15U >> 56 & ~1U) | phase];
}

static bool before(const struct queue_batch *a, const struct queue_batch *b)
{
    return ((uint128)(uint64_t)a->time_ps << 64 | a->order) < ((uint128)(uint64_t)b->time_ps << 64 | b->order);
}

static struct queue_chunk *take_chunk(struct queue *queue)
{
    struct queue_chunk *chunk = queue->spare ? queue->spare : NEW(queue->arena, struct queue_chunk);
    queue->spare = chunk->next;
    prefetch(queue->spare, 1);
    chunk->next = NULL;
    chunk->first = chunk->end = 0;
    chunk->fetched = false;
    return chunk;
}

/* The batches before `at` are a heap. */
static void sift_up(struct queue_batch *heap, int32_t at)
{
    struct queue_batch batch = heap[at];
    for (; at > 0 && before(&batch, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = batch;
}

/* The limit grows with both parts, so that sorting them anew takes constant time for each batch. */
static void order_heap(struct queue *queue)
{
    for (int32_t at = 1; at < queue->heap.count; at++)
        sift_up(queue->heap.items, at);
    queue->heap_limit = 2 * queue->heap.count + queue->calendar.count / 4;
}

static void take_all(struct queue *queue)
{
    calendar_take(queue->arena, &queue->calendar, INT32_MAX, &queue->heap);
}

static void keep_only_first_time(struct queue *queue)
{
    int64_t first_ps = queue_next_ps(queue);
    take_all(queue);
    queue->calendar.horizon_ps = first_ps;
    VEC_EACH(batch, &queue->heap)
        if (batch->time_ps > first_ps)
            calendar_add(queue->arena, &queue->calendar, *batch);
    VEC_KEEP(batch, &queue->heap, batch->time_ps == first_ps);
    order_heap(queue);
}

static void add_batch(struct queue *queue, struct queue_batch batch)
{
    if (queue->calendar.count && batch.time_ps > queue->calendar.horizon_ps) {
        calendar_add(queue->arena, &queue->calendar, batch);
        return;
    }
    batch.head->fetched = true; /* it is due soon, or the queue is short */
    VEC_PUSH(queue->arena, &queue->heap, batch);
    sift_up(queue->heap.items, queue->heap.count - 1);
    if (queue->heap.count > HEAP_LIMIT_MIN && queue->heap.count > queue->heap_limit)
        keep_only_first_time(queue);
}

struct queue_chunk *queue_make_room(struct queue *queue, int64_t time_ps, enum phase phase)
{
    struct queue_tail *recent = tail_of(queue, time_ps, phase);
    if (!recent->chunk || recent->time_ps != time_ps) {
        *recent = (struct queue_tail){time_ps, take_chunk(queue)};
        add_batch(queue, (struct queue_batch){time_ps, (uint64_t)phase << 63 | queue->serial++, recent->chunk});
    } else if (recent->chunk->end == QUEUE_CHUNK_EVENTS) {
        recent->chunk->next = take_chunk(queue);
        recent->chunk = recent->chunk->next;
    }
    queue->latest = (struct queue_tail){time_ps, phase == PHASE_NORMAL ? recent->chunk : NULL};
    return recent->chunk;
}

static void drop_first_batch(struct queue *queue)
{
    struct queue_batch *heap = queue->heap.items;
    int32_t count = --queue->heap.count, at = 0;
    struct queue_batch last = heap[count];
    for (int32_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && before(&heap[child + 1], &heap[child]);
        if (!before(&heap[child], &last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
}

/* Appends the events of a batch's first chunks, while there is room. */
static int32_t gather_unfetched(struct queue_chunk *chunk, struct event *events, int32_t count)
{
    for (; chunk && count + QUEUE_CHUNK_EVENTS <= QUEUE_FETCHED_MAX && !chunk->fetched; chunk = chunk->next) {
        chunk->fetched = true;
        prefetch(chunk->next, chunk->next ? sizeof *chunk : 0);
        for (int32_t i = chunk->first; i < chunk->end; i++) {
            prefetch(chunk->events[i].object, 2 * CACHE_LINE);
            events[count++] = chunk->events[i];
        }
    }
    return count;
}

/* Beside a calendar, all of the heap is due soon, and its first batches soonest. */
static void fetch_ahead(const struct queue *queue)
{
    struct event events[QUEUE_FETCHED_MAX];
    int32_t count = 0, batches = queue->calendar.count ? MIN(queue->heap.count, 2 * BATCHES_TAKEN) : 1;
    for (int32_t i = 0; i < batches && count + QUEUE_CHUNK_EVENTS <= QUEUE_FETCHED_MAX; i++)
        count = gather_unfetched(queue->heap.items[i].head, events, count);
    queue->fetch_ahead(events, count);
}

static void refill_heap(struct queue *queue)
{
    calendar_take(queue->arena, &queue->calendar, BATCHES_TAKEN, &queue->heap);
    VEC_EACH(batch, &queue->heap)
        prefetch(batch->head, 2 * CACHE_LINE);
    order_heap(queue);
}

void queue_drop_chunk(struct queue *queue)
{
    struct queue_batch *first = &queue->heap.items[0];
    struct queue_chunk *chunk = first->head;
    first->head = chunk->next;
    if (!first->head) {
        struct queue_tail *recent = tail_of(queue, first->time_ps, phase_of(first));
        if (recent->chunk == chunk)
            recent->chunk = NULL;
        if (queue->latest.chunk == chunk)
            queue->latest.chunk = NULL;
        drop_first_batch(queue);
    }
    if (!queue->heap.count && queue->calendar.count)
        refill_heap(queue);
    if (queue->fetch_ahead && queue->heap.count && !queue->heap.items[0].head->fetched)
        fetch_ahead(queue);
    chunk->next = queue->spare;
    queue->spare = chunk;
}

void queue_move(struct queue *from, struct queue *to)
{
    while (from->heap.count) {
        struct queue_batch first = from->heap.items[0];
        queue_push(to, first.time_ps, phase_of(&first), queue_pop(from));
    }
}

void queue_shift(struct queue *queue, int64_t later_ps)
{
    take_all(queue);
    order_heap(queue);
    queue->latest.chunk = NULL;
    VEC_EACH(batch, &queue->heap) {
        tail_of(queue, batch->time_ps, phase_of(batch))->chunk = NULL;
        batch->time_ps = time_add(batch->time_ps, later_ps);
    }
}

static uint64_t fingerprint_of(const batch_vec *batches, int64_t now_ps)
{
    uint64_t sum = 0;
    VEC_EACH(batch, batches) {
        uint64_t when = hash_mix(phase_of(batch), (uint64_t)(batch->time_ps - now_ps));
        for (const struct queue_chunk *chunk = batch->head; chunk; chunk = chunk->next)
            for (const struct event *event = chunk->events + chunk->first; event < chunk->events + chunk->end;
                 event++) {
                uint64_t what = hash_mix(hash_mix(when, (uintptr_t)event->handle), (uintptr_t)event->object);
                sum += hash_mix(what, (uint64_t)event->argument);
            }
    }
    return sum;
}

uint64_t queue_fingerprint(const struct queue *queue, int64_t now_ps)
{
    uint64_t sum = fingerprint_of(&queue->heap, now_ps);
    for (int32_t i = 0; queue->calendar.count && i < CALENDAR_BUCKETS; i++)
        sum += fingerprint_of(&queue->calendar.buckets[i], now_ps);
    return sum;
}
