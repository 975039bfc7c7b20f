/* Chunks through FIFOs, with stop and go for each input. A busy fabric spends nearly all of its time here. */
#include "sim/network/lossless/state.h"

/* A chunk is a sixteenth of the pause threshold, within these. Sixteen KiB match packets to a few percent. */
enum { CHUNKS_IN_BUFFER = 16, CHUNK_BYTES_MIN = 1024, CHUNK_BYTES_MAX = 16384 };
/* A flow's own queue takes this many, and what the way from the one behind holds, before it stops that one. */
enum { OWN_QUEUE_CHUNKS = 4 };

/* An entry of the agenda is a time, then one of these, and then a link's number. */
#define LANDING 0
#define SENDING ((uint64_t)1 << 32)

static inline void file(struct lossless *network, const struct link *link, int64_t due_ps, uint64_t task,
                        int64_t delay_ps)
{
    if (due_ps != TIME_NEVER)
        agenda_add(network->arena, &network->due,
                   (uint128)due_ps << 64 | task | (uint32_t)link->number << AGENDA_PLACE_BITS, delay_ps);
}

static inline void set_due(struct lossless *network, struct link *link, int64_t due_ps, int64_t now_ps)
{
    bool is_usual = link->sending && link->sending->bytes == link->sending->stage->flow->chunk_bytes;
    file(network, link, link->due_ps = due_ps, SENDING, is_usual ? due_ps - now_ps : -1);
}

void chunks_adopt_link(struct lossless *network, struct link *link)
{
    file(network, link, link->due_ps, SENDING, -1);
    for (const struct chunk *chunk = link->first_flying; chunk; chunk = chunk->next)
        file(network, link, chunk->queued_ps, LANDING, -1);
}

static inline bool is_void(const struct link *link, uint128 entry)
{
    int64_t due_ps = (int64_t)(entry >> 64);
    return entry & SENDING ? link->due_ps != due_ps : !link->first_flying || link->first_flying->queued_ps != due_ps;
}

int64_t chunks_next_ps(struct lossless *network)
{
    for (uint128 entry; (entry = network->due.first) != AGENDA_EMPTY; agenda_drop_first(&network->due))
        if (!is_void(network->links[(uint32_t)entry >> AGENDA_PLACE_BITS], entry))
            return (int64_t)(entry >> 64);
    return TIME_NEVER;
}

void chunks_wake(struct lossless *network, struct link *link, int64_t time_ps)
{
    if (!link->sending && time_ps < link->due_ps)
        set_due(network, link, time_ps, time_ps);
}

static void reset_channel(struct channel *channel)
{
    channel->fifo_is_next = false;
    channel->pause_ps = channel->resume_ps = channel->counted_ps = 0;
    channel->blame = channel->longest = (struct blame){.root = -1};
    channel->longest_end_ps = 0;
}

void chunks_reset_link(struct link *link)
{
    ASSERT(!link->sending && !link->queued_bytes);
    link->due_ps = TIME_NEVER;
    link->last_channel = -1;
    for (struct channel *channel = link->channels; channel; channel = channel->next)
        reset_channel(channel);
}

static struct channel *channel_of(struct lossless *network, struct link *link, int32_t priority, int32_t number)
{
    struct channel **place = &link->channels;
    while (*place && ((*place)->priority > priority || ((*place)->priority == priority && (*place)->number < number)))
        place = &(*place)->next;
    if (!*place || (*place)->priority != priority || (*place)->number != number) {
        struct channel channel = {.link = link, .next = *place, .priority = priority, .number = number};
        reset_channel(&channel);
        *place = arena_copy(network->arena, &channel, 1, sizeof channel);
    }
    return *place;
}

void chunks_count_pauses(struct lossless *network, struct channel *channel, int64_t now_ps)
{
    int64_t from_ps = MAX(channel->pause_ps, channel->counted_ps), to_ps = MIN(channel->resume_ps, now_ps);
    if (from_ps >= to_ps)
        return;
    channel->paused_ps += to_ps - from_ps;
    channel->counted_ps = to_ps;
    meter_add_queue(network->network.meter, channel->link->number, from_ps, to_ps,
                    (struct queue_use){.paused_ps = to_ps - from_ps});
}

/* Short pauses follow a long one as its backlog drains, and must not take the blame for it. */
static void remember_pause(struct channel *channel)
{
    int64_t length_ps = channel->resume_ps - channel->pause_ps;
    if (length_ps >= channel->longest.wait_ps ||
        channel->resume_ps - channel->longest_end_ps > channel->longest.wait_ps) {
        channel->longest = (struct blame){length_ps, channel->blame.root};
        channel->longest_end_ps = channel->resume_ps;
    }
}

/* Whether the longest pause was most of a wait that began at `from_ps`. */
static bool longest_explains(const struct channel *channel, int64_t from_ps, int64_t wait_ps)
{
    return MIN(channel->longest.wait_ps, channel->longest_end_ps - from_ps) > wait_ps / 2;
}

/* A link that was paused while a chunk waited for it only passed the pressure on. */
static int32_t root_behind(const struct channel *output, int64_t from_ps, int64_t now_ps)
{
    if (longest_explains(output, from_ps, now_ps - from_ps))
        return output->longest.root;
    bool was_paused = output->resume_ps > from_ps && output->pause_ps < now_ps;
    return was_paused && output->blame.root >= 0 ? output->blame.root : output->link->number;
}

static void hold_bytes(struct lossless *network, struct channel *input, const struct channel *output, int64_t bytes,
                       int64_t now_ps)
{
    input->held_bytes += bytes;
    if (input->held_bytes <= input->link->pause_bytes || input->resume_ps == TIME_NEVER)
        return;
    if (input->resume_ps <= now_ps) { /* otherwise the last pause has yet to end, and goes on */
        chunks_count_pauses(network, input, now_ps);
        remember_pause(input);
        input->pause_ps = time_add(now_ps, input->link->latency_ps);
    }
    input->resume_ps = TIME_NEVER;
    input->blame.wait_ps = 0;
    if (input->blame.root < 0 || output->link->stuck)
        input->blame.root = root_behind(output, now_ps, now_ps);
}

static void free_bytes(struct lossless *network, struct channel *input, int64_t bytes, int64_t now_ps)
{
    input->held_bytes -= bytes;
    if (input->resume_ps == TIME_NEVER && input->held_bytes < input->link->resume_bytes) {
        input->resume_ps = time_add(now_ps, input->link->latency_ps);
        chunks_wake(network, input->link, input->resume_ps);
    }
}

static void give_turn(struct stage *stage)
{
    struct channel *channel = stage->channel;
    stage->has_turn = true;
    stage->next_turn = NULL;
    *(channel->first_turn ? &channel->last_turn->next_turn : &channel->first_turn) = stage;
    channel->last_turn = stage;
}

/* `previous` is the one before it among the turns, or null. */
static void take_turn(struct stage *stage, struct stage *previous)
{
    struct channel *channel = stage->channel;
    *(previous ? &previous->next_turn : &channel->first_turn) = stage->next_turn;
    if (channel->last_turn == stage)
        channel->last_turn = previous;
    stage->has_turn = false;
}

static double queued_ps(const struct lossless_flow *flow)
{
    double total_ps = 0;
    VEC_EACH(stage, &flow->stages)
        total_ps += (double)stage->link->queued_bytes * stage->link->ps_per_byte;
    return total_ps;
}

/* The paths of a message that start on one link take one turn there between them: each in order, or if they adapt,
 * the one with the shortest queues. */
static void pass_turn(struct lossless_flow *flow)
{
    struct lossless_flow *best = NULL, *other = flow;
    do {
        other = other->sibling;
        const struct stage *first = other->stages.items;
        if (other->state != FLOW_CHUNKED || first->link != flow->stages.items->link || !first->waiting_bytes)
            continue;
        if (first->has_turn || first->is_held)
            return;
        if (!best || (flow->flow.path->buffers->adaptive && queued_ps(other) < queued_ps(best)))
            best = other;
    } while (other != flow);
    if (best)
        give_turn(best->stages.items);
}

/* An adaptive path that has sent a chunk takes one from the path that has most left. */
static void take_over_bytes(struct lossless_flow *flow, int64_t now_ps)
{
    struct lossless_flow *most = flow;
    for (struct lossless_flow *other = flow->sibling; other != flow; other = other->sibling)
        if (other->state == FLOW_CHUNKED && other->stages.items->waiting_bytes > most->stages.items->waiting_bytes)
            most = other;
    int64_t wire_bytes = flow->chunk_bytes;
    if (most->stages.items->waiting_bytes <= flow->stages.items->waiting_bytes + wire_bytes)
        return;
    int64_t bytes = payload_bytes(&most->flow, wire_bytes);
    /* If rounding lowers its share of payload, what it is charged would depend on when it happened to be metered. */
    if ((uint128)bytes * (uint64_t)flow->flow.wire_bytes < (uint128)wire_bytes * (uint64_t)flow->flow.bytes)
        meter_flow(flow, now_ps);
    for (int64_t sign = -1; sign <= 1; sign += 2) {
        struct lossless_flow *changed = sign < 0 ? most : flow;
        changed->stages.items->waiting_bytes += sign * wire_bytes;
        changed->flow.wire_bytes += sign * wire_bytes;
        changed->flow.bytes += sign * bytes;
    }
}

/* Sets when the flow's next chunk may start, so that it ends no sooner than the path's limit allows. */
static void pace(struct lossless_flow *flow, int64_t from_ps)
{
    const struct stage *first = flow->stages.items;
    uint64_t limit = flow->flow.path->max_bytes_per_s;
    double bytes = (double)MIN(first->waiting_bytes, flow->chunk_bytes);
    flow->ready_ps = limit ? time_add(from_ps, time_from_s(bytes / (double)limit)) : 0;
}

static int64_t sending_ps(const struct link *link, int64_t bytes)
{
    double ps = (double)bytes * link->ps_per_byte + 0.5;
    return ps < 1 ? 1 : ps < 9.2e18 ? (int64_t)ps : TIME_NEVER;
}

static bool is_full(const struct stage *stage)
{
    return stage->waiting_bytes >= stage->room_bytes;
}

static struct chunk *cut_chunk(struct lossless *network, struct stage *stage, int64_t now_ps)
{
    struct lossless_flow *flow = stage->flow;
    struct chunk *chunk = network->spare_chunks ? network->spare_chunks : NEW(network->arena, struct chunk);
    network->spare_chunks = chunk->next;
    *chunk = (struct chunk){NULL, stage, MIN(stage->waiting_bytes, flow->chunk_bytes), now_ps};
    stage->waiting_bytes -= chunk->bytes;
    struct stage *behind = stage->previous_own;
    if (behind && behind->is_held && !is_full(stage)) {
        behind->is_held = false;
        give_turn(behind);
        chunks_wake(network, behind->link, now_ps);
    }
    bool shares_turn = !behind && flow->sibling != flow;
    if (shares_turn && flow->flow.path->buffers->adaptive)
        take_over_bytes(flow, now_ps);
    if (!behind)
        pace(flow, MAX(flow->ready_ps, now_ps - sending_ps(stage->link, flow->chunk_bytes)));
    if (shares_turn)
        pass_turn(flow);
    else if (stage->waiting_bytes)
        give_turn(stage);
    return chunk;
}

/* From the first of the flows with queues of their own that may send. `*wake_ps` falls to when a paced one may. */
static struct chunk *next_own_chunk(struct lossless *network, struct channel *channel, int64_t now_ps, int64_t *wake_ps)
{
    for (struct stage *stage = channel->first_turn, *previous = NULL, *next; stage; stage = next) {
        next = stage->next_turn;
        if (!stage->previous_own && stage->flow->ready_ps > now_ps) {
            *wake_ps = MIN(*wake_ps, stage->flow->ready_ps);
            previous = stage;
            continue;
        }
        take_turn(stage, previous);
        stage->is_held = stage->next_own && is_full(stage->next_own);
        if (!stage->is_held)
            return cut_chunk(network, stage, now_ps);
    }
    return NULL;
}

static void note_wait(struct blame *blame, const struct chunk *chunk, int64_t now_ps)
{
    if (now_ps - chunk->queued_ps > blame->wait_ps)
        *blame =
            (struct blame){now_ps - chunk->queued_ps, root_behind(chunk->stage->channel, chunk->queued_ps, now_ps)};
}

static struct chunk *next_chunk(struct lossless *network, struct channel *channel, int64_t now_ps, int64_t *wake_ps)
{
    if (!channel->head && !channel->first_turn)
        return NULL;
    if (channel->pause_ps <= now_ps && now_ps < channel->resume_ps) {
        *wake_ps = MIN(*wake_ps, channel->resume_ps);
        return NULL;
    }
    struct chunk *chunk =
        channel->head && channel->fifo_is_next ? NULL : next_own_chunk(network, channel, now_ps, wake_ps);
    channel->fifo_is_next = chunk != NULL;
    if (chunk || !channel->head)
        return chunk;
    chunk = channel->head;
    channel->head = chunk->next;
    note_wait(&chunk->stage[-1].channel->blame, chunk, now_ps);
    note_wait(&chunk->stage->flow->blame, chunk, now_ps);
    return chunk;
}

/* The highest class goes first, and its virtual channels take turns. Returns when the link is next due. */
static int64_t start_sending(struct lossless *network, struct link *link, int64_t now_ps)
{
    int64_t wake_ps = TIME_NEVER;
    for (struct channel *first = link->channels, *end; first && link->ps_per_byte > 0; first = end) {
        struct channel *start = NULL;
        for (end = first; end && end->priority == first->priority; end = end->next)
            if (!start && end->number > link->last_channel)
                start = end;
        struct channel *channel = start = start ? start : first;
        do {
            link->sending = next_chunk(network, channel, now_ps, &wake_ps);
            if (link->sending) {
                link->last_channel = channel->number;
                int64_t end_ps = time_add(now_ps, sending_ps(link, link->sending->bytes));
                network->network.out_of_range |= end_ps == TIME_NEVER;
                return end_ps;
            }
            channel = channel->next == end ? first : channel->next;
        } while (channel != start);
    }
    return wake_ps;
}

static void drop_chunk(struct lossless *network, struct chunk *chunk)
{
    chunk->next = network->spare_chunks;
    network->spare_chunks = chunk;
}

static void leave_fifo(struct lossless *network, const struct chunk *chunk, int64_t now_ps)
{
    if (chunk->stage->own_queue)
        return;
    chunk->stage->link->queued_bytes -= chunk->bytes;
    free_bytes(network, chunk->stage[-1].channel, chunk->bytes, now_ps);
}

static void forward(struct lossless *network, struct chunk *chunk, int64_t now_ps)
{
    struct stage *stage = ++chunk->stage;
    struct link *link = stage->link;
    if (stage->own_queue) {
        stage->waiting_bytes += chunk->bytes;
        if (!stage->has_turn && !stage->is_held)
            give_turn(stage);
        drop_chunk(network, chunk);
    } else {
        struct channel *channel = stage->channel;
        chunk->next = NULL;
        *(channel->head ? &channel->tail->next : &channel->head) = chunk;
        channel->tail = chunk;
        link->queued_bytes += chunk->bytes;
        link->peak_bytes = MAX(link->peak_bytes, link->queued_bytes);
        hold_bytes(network, stage[-1].channel, channel, chunk->bytes, now_ps);
    }
    if (!link->sending && link->due_ps > now_ps) {
        int64_t due_ps = start_sending(network, link, now_ps);
        if (due_ps != link->due_ps)
            set_due(network, link, due_ps, now_ps);
    }
}

static void note_pauses(struct lossless *network, const struct stage *stage, int64_t now_ps)
{
    chunks_count_pauses(network, stage->channel, now_ps);
    if (stage->channel->paused_ps - stage->paused_before_ps > stage->flow->paused_ps) {
        stage->flow->paused_ps = stage->channel->paused_ps - stage->paused_before_ps;
        stage->flow->pause_root = longest_explains(stage->channel, stage->flow->start_ps, stage->flow->paused_ps)
                                      ? stage->channel->longest.root
                                      : stage->channel->blame.root;
    }
}

static void note_all_sent(struct lossless *network, struct stage *stage, int64_t now_ps)
{
    struct lossless_flow *flow = stage->flow;
    if (stage->own_queue) {
        note_pauses(network, stage, now_ps);
        flow->left_ps = now_ps;
    }
    if (stage == flow->stages.items)
        VEC_PUSH(network->arena, &network->news, (struct news){flow, false});
    if (stage->is_last)
        VEC_PUSH(network->arena, &network->news, (struct news){flow, true});
}

static void end_sending(struct lossless *network, struct link *link, int64_t now_ps)
{
    struct chunk *chunk = link->sending;
    struct stage *stage = chunk->stage;
    leave_fifo(network, chunk, now_ps);
    link->sending = NULL;
    stage->sent_bytes += chunk->bytes;
    stage->flow->moved_ps = now_ps;
    if (stage->sent_bytes == stage->flow->flow.wire_bytes)
        note_all_sent(network, stage, now_ps);
    if (stage->is_last) {
        drop_chunk(network, chunk);
        return;
    }
    chunk->next = NULL;
    chunk->queued_ps = time_add(now_ps, link->latency_ps);
    *(link->first_flying ? &link->last_flying->next : &link->first_flying) = chunk;
    link->last_flying = chunk;
    file(network, link, chunk->queued_ps, LANDING, link->latency_ps);
}

void chunks_run_instant(struct lossless *network, int64_t now_ps)
{
    for (uint128 entry; (int64_t)((entry = network->due.first) >> 64) == now_ps;) {
        struct link *link = network->links[(uint32_t)entry >> AGENDA_PLACE_BITS];
        agenda_drop_first(&network->due);
        if (is_void(link, entry))
            continue;
        if (entry & SENDING) {
            if (link->sending)
                end_sending(network, link, now_ps);
            set_due(network, link, start_sending(network, link, now_ps), now_ps);
        } else {
            struct chunk *chunk = link->first_flying;
            link->first_flying = chunk->next;
            forward(network, chunk, now_ps);
        }
    }
}

/* A link that stands for several ports moves a chunk on each at once. */
static int64_t chunk_bytes_on(const struct link_spec *spec)
{
    int64_t bytes = spec->pause_bytes ? spec->pause_bytes / CHUNKS_IN_BUFFER : CHUNK_BYTES_MAX;
    return MIN(MAX(bytes, CHUNK_BYTES_MIN), CHUNK_BYTES_MAX) * spec->ports;
}

void chunks_admit(struct lossless *network, struct lossless_flow *flow, int64_t now_ps)
{
    const struct path *path = flow->flow.path;
    struct stage *first = flow->stages.items;
    flow->chunk_bytes = INT64_MAX;
    VEC_EACH(stage, &flow->stages) {
        int32_t number = path->buffers->channels[stage - first] & ~OWN_QUEUE;
        stage->channel = channel_of(network, stage->link, path->buffers->priority, number);
        chunks_count_pauses(network, stage->channel, now_ps);
        stage->paused_before_ps = stage->channel->paused_ps - flow->paused_ps;
        stage->sent_bytes = flow->delivered_bytes;
        int64_t bytes = chunk_bytes_on(&network->specs[stage->link->number]);
        flow->chunk_bytes = MIN(flow->chunk_bytes, bytes);
    }
    double way_ps = 0;
    VEC_EACH(stage, &flow->stages) {
        double way_bytes = stage->link->ps_per_byte > 0 ? MIN(way_ps / stage->link->ps_per_byte, 1e15) : 0;
        stage->room_bytes = OWN_QUEUE_CHUNKS * flow->chunk_bytes + (int64_t)way_bytes;
        way_ps = (stage->own_queue ? 0 : way_ps) + (double)stage->link->latency_ps;
    }
    first->waiting_bytes = flow->flow.wire_bytes - flow->delivered_bytes;
    pace(flow, now_ps - sending_ps(first->link, MIN(first->waiting_bytes, flow->chunk_bytes)));
    pass_turn(flow);
    chunks_wake(network, first->link, now_ps);
}

/* Takes the stage's chunks out of a list, and returns their bytes. */
static int64_t drop_chunks(struct lossless *network, const struct stage *stage, struct chunk **first,
                           struct chunk **last)
{
    int64_t bytes = 0;
    for (struct chunk **place = first, *chunk; (chunk = *place);) {
        if (chunk->stage == stage) {
            *place = chunk->next;
            bytes += chunk->bytes;
            drop_chunk(network, chunk);
        } else {
            *last = chunk;
            place = &chunk->next;
        }
    }
    return bytes;
}

static void withdraw_stage(struct lossless *network, struct stage *stage, int64_t now_ps)
{
    struct channel *channel = stage->channel;
    struct link *link = stage->link;
    if (link->sending && link->sending->stage == stage) {
        leave_fifo(network, link->sending, now_ps);
        drop_chunk(network, link->sending);
        link->sending = NULL;
        link->due_ps = TIME_NEVER;
    }
    int64_t queued_bytes = drop_chunks(network, stage, &channel->head, &channel->tail);
    if (queued_bytes)
        leave_fifo(network, &(struct chunk){.stage = stage, .bytes = queued_bytes}, now_ps);
    drop_chunks(network, stage, &link->first_flying, &link->last_flying);
    struct stage *previous = NULL;
    for (struct stage *turn = channel->first_turn; stage->has_turn && turn != stage; turn = turn->next_turn)
        previous = turn;
    if (stage->has_turn)
        take_turn(stage, previous);
    stage->waiting_bytes = 0;
    stage->is_held = false;
    chunks_wake(network, link, now_ps);
}

void chunks_withdraw(struct lossless *network, struct lossless_flow *flow, int64_t now_ps)
{
    VEC_EACH(stage, &flow->stages) {
        if (stage->own_queue && stage->sent_bytes < flow->flow.wire_bytes)
            note_pauses(network, stage, now_ps);
        withdraw_stage(network, stage, now_ps);
        flow->delivered_bytes = stage->sent_bytes;
    }
    pass_turn(flow);
}
