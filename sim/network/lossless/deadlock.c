/* Finds a cyclic buffer dependency: paused channels whose bytes wait in each other's FIFOs. */
#include "base/map.h"
#include "sim/network/lossless/state.h"

struct suspect {
    const struct channel *channel;
    int64_t trapped_bytes;     /* of those that it has sent, in the FIFOs of channels that are still suspects */
    struct suspect *waits_for; /* one of those */
    bool cleared, visited;
};

struct search {
    struct arena *arena;
    struct map by_channel;
    VEC(struct suspect *) suspects;
};

static void list_paused(struct search *search, const struct lossless *network)
{
    for (int32_t link = 0; link < network->network.meter->link_count; link++)
        for (const struct channel *channel = network->links[link]->channels; channel; channel = channel->next) {
            if (channel->resume_ps != TIME_NEVER)
                continue;
            struct suspect *suspect = NEW(search->arena, struct suspect);
            suspect->channel = channel;
            *map_slot(search->arena, &search->by_channel, (uintptr_t)channel) = suspect;
            VEC_PUSH(search->arena, &search->suspects, suspect);
        }
}

/* Clears those that would resume once every cleared channel had drained. False if there are none. */
static bool clear_some(struct search *search)
{
    VEC_EACH(suspect, &search->suspects)
        (*suspect)->trapped_bytes = 0;
    VEC_EACH(output, &search->suspects)
        for (const struct chunk *chunk = (*output)->channel->head; chunk && !(*output)->cleared; chunk = chunk->next) {
            struct suspect *input = map_get(&search->by_channel, (uintptr_t)chunk->stage[-1].channel);
            if (input) {
                input->trapped_bytes += chunk->bytes;
                input->waits_for = *output;
            }
        }
    bool any = false;
    VEC_EACH(suspect, &search->suspects)
        if (!(*suspect)->cleared && (*suspect)->trapped_bytes < (*suspect)->channel->link->resume_bytes)
            any = (*suspect)->cleared = true;
    return any;
}

void lossless_find_deadlock(const struct network *network, struct arena *arena, int32_vec *links)
{
    struct search search = {.arena = arena_create(NULL)};
    list_paused(&search, (const struct lossless *)network);
    while (clear_some(&search))
        continue;
    struct suspect *start = NULL;
    VEC_EACH(suspect, &search.suspects)
        if (!start && !(*suspect)->cleared)
            start = *suspect;
    for (; start && !start->visited; start = start->waits_for)
        start->visited = true;
    for (struct suspect *suspect = start; suspect && suspect->visited; suspect = suspect->waits_for) {
        suspect->visited = false;
        VEC_PUSH(arena, links, suspect->channel->link->number);
    }
    arena_destroy(search.arena);
}
