/* Blames a lossless fabric's own stoppages: a cyclic buffer dependency, and a NIC that pauses without end. */
#include "models/diagnosis/describe.h"
#include "models/diagnosis/finding.h"

enum { LINKS_NAMED = 32 };

static void find_buffer_deadlock(struct findings *findings, const struct evidence *evidence)
{
    const struct fabric *fabric = evidence->system->fabric;
    const int32_vec *cycle = &evidence->stopped->state->deadlocked_links;
    if (!cycle->count)
        return;
    const struct fabric_link *first = &fabric->links.items[cycle->items[0]];
    struct finding *finding = finding_add(findings, CAUSE_BUFFER_DEADLOCK, (int32_vec){0}, -1, 0);
    text_printf(&finding->explanation,
                "No rank is at fault: %d links of tier %d are each paused until the next has room, in a circle:\n%s",
                cycle->count, first->tier, fabric_node_name(fabric, first->from).text);
    for (int32_t i = 0; i < cycle->count; i++)
        if (i < LINKS_NAMED || i + 1 == cycle->count)
            text_printf(&finding->explanation, "%s -> %s", i > LINKS_NAMED ? " -> ..." : "",
                        fabric_node_name(fabric, fabric->links.items[cycle->items[i]].to).text);
    int32_t channels = MAX(fabric->tiers.items[first->tier].spec.virtual_channels, 1);
    text_printf(&finding->fix,
                "give the tier more virtual channels than its %d, as with system.fabric.%d.virtual_channels: %d",
                channels, first->tier, MIN(2 * channels, VIRTUAL_CHANNELS_MAX));
}

static bool stays_blocked(const struct evidence *evidence, int32_t link)
{
    VEC_EACH(blocked, &evidence->resumed->state->blocked_links)
        if (blocked->link == link)
            return true;
    return false;
}

static void find_pause_storms(struct findings *findings, const struct evidence *evidence, bool transfer_timed_out)
{
    const struct fabric *fabric = evidence->system->fabric;
    VEC_EACH(blocked, &evidence->stopped->state->blocked_links) {
        if (!blocked->by_pause_storm || !(transfer_timed_out || stays_blocked(evidence, blocked->link)))
            continue;
        const struct fabric_link *link = &fabric->links.items[blocked->link];
        bool is_chip = link->to < fabric->chip_count;
        int32_vec ranks = {0};
        if (is_chip && evidence->rank_of_chip[link->to] >= 0)
            VEC_PUSH(findings->arena, &ranks, evidence->rank_of_chip[link->to]);
        struct finding *finding = finding_add(findings, CAUSE_PAUSE_STORM, ranks, -1, blocked->since_ps);
        text_printf(&finding->explanation, "%s %s has kept the link from %s paused since %s, so messages to it wait%s.",
                    is_chip ? "The NIC of chip" : "Switch", fabric_node_name(fabric, link->to).text,
                    fabric_node_name(fabric, link->from).text, describe_time(blocked->since_ps).text,
                    fabric->tiers.items[link->tier].spec.transport.kind == TRANSPORT_LOSSLESS
                        ? ", and hold up all that shares their buffers"
                        : "");
        text_printf(&finding->fix, "reset that port; a switch's PFC watchdog would take it down (the fault link-down)");
    }
}

void find_back_pressure(struct findings *findings, const struct evidence *evidence, bool transfer_timed_out)
{
    find_buffer_deadlock(findings, evidence);
    find_pause_storms(findings, evidence, transfer_timed_out);
}
