/* A finding in words. */
#include "base/ranks.h"
#include "scenarios/import/flight_recorder/dump_blame.h"

#include <inttypes.h>
#include <string.h>

enum { LISTED_MAX = 4 };

const char *dump_finding_cause(const struct dump_finding *finding)
{
    static const char *const mismatches[] = {[DUMP_SIZES_DIFFER] = "size-mismatch",
                                             [DUMP_DTYPES_DIFFER] = "dtype-mismatch",
                                             [DUMP_OPS_DIFFER] = "op-mismatch"};
    static const char *const causes[] = {[SIGN_SHIFTED] = "missing-call",
                                         [SIGN_LEFT_BEHIND] = "dead-rank",
                                         [SIGN_NEVER_STARTED] = "dead-rank",
                                         [SIGN_NO_DUMP] = "dead-rank",
                                         [SIGN_NEVER_CALLED] = "missing-call",
                                         [SIGN_EXTRA_CALL] = "extra-call",
                                         [SIGN_CYCLE] = "cyclic-wait",
                                         [SIGN_UNMATCHED_P2P] = "unmatched-p2p",
                                         [SIGN_ALL_PRESENT] = "link-down",
                                         [SIGN_INSERTED] = "extra-call",
                                         [SIGN_LATE] = "slow-rank"};
    return finding->sign == SIGN_MISMATCH ? mismatches[dump_call_difference(finding->calls.items[0])]
                                          : causes[finding->sign];
}

/* "all_reduce of 1,024 Float (train.py:31)" */
static const char *describe_entry(struct arena *arena, const struct dump_entry *entry)
{
    struct text text = {.arena = arena};
    const char *name = strchr(entry->name, ':') ? strchr(entry->name, ':') + 1 : entry->name;
    text_printf(&text, "%.*s", (int)strcspn(name, " "), name);
    if (entry->elements && entry->op != CALL_BARRIER)
        text_printf(&text, " of %s %s", format_count(entry->elements).text, *entry->dtype ? entry->dtype : "elements");
    if (entry->site)
        text_printf(&text, " (%s)", entry->site);
    return text.data;
}

static const char *describe_place(struct arena *arena, const struct dump_call *call)
{
    if (call->is_p2p)
        return arena_printf(arena, "between ranks %d and %d in %s", call->members.items[0], call->members.items[1],
                            call->group->label);
    return arena_printf(arena, "call %" PRId64 " of %s", call->sequence, call->group->label);
}

static const char *describe_call(struct arena *arena, const struct dump_call *call)
{
    return arena_printf(arena, "%s, %s", describe_entry(arena, dump_call_entry(call, -1)), describe_place(arena, call));
}

static void explain_versions(struct text *text, const struct dump_call *call)
{
    text_printf(text, "The members disagree %s%s:", call->is_p2p ? "" : "about ", describe_place(text->arena, call));
    bool *told = NEW_ARRAY(text->arena, bool, call->parts.count);
    for (int32_t first = 0, listed = 0; first < call->parts.count && listed < LISTED_MAX; first++) {
        const struct dump_entry *entry = call->parts.items[first].entry;
        int32_vec ranks = {0};
        for (int32_t i = first; i < call->parts.count && (i > first ? ranks.count > 0 : !told[i]); i++)
            if (!told[i] && dump_compare(entry, call->parts.items[i].entry) == DUMP_SAME) {
                told[i] = true;
                VEC_PUSH(text->arena, &ranks, call->parts.items[i].rank);
            }
        if (ranks.count)
            text_printf(text, "%s %s called %s", listed++ ? ";" : "", ranks_phrase(text->arena, &ranks),
                        describe_entry(text->arena, entry));
    }
    text_printf(text, ".");
}

static void explain_shift(struct text *text, const struct dump_finding *finding)
{
    const struct dump_call *call = finding->calls.items[0];
    text_printf(text, " This or an earlier call seems to have been skipped by %s",
                ranks_phrase(text->arena, &finding->ranks));
    if (dump_call_entry(call, finding->ranks.items[0])->op == CALL_BARRIER)
        text_printf(text, ", unless the barrier is one too many");
    else if (2 * finding->ranks.count == call->parts.count)
        text_printf(text, ", unless the other side made one too many");
    text_printf(text, ".");
}

static void explain_cycle(struct text *text, const struct dump_finding *finding)
{
    text_printf(text, "The calls are made in orders that block each other:");
    for (int32_t i = 0; i < MIN(finding->calls.count, LISTED_MAX); i++) {
        const struct dump_call *call = finding->calls.items[i];
        text_printf(text, "%s %s, holds %s and lacks %s", i ? ";" : "", describe_call(text->arena, call),
                    ranks_phrase(text->arena, &call->waiting),
                    ranks_phrase(text->arena, call->queued.count ? &call->queued : &call->unissued));
    }
    text_printf(text, finding->calls.count > LISTED_MAX ? "; and so on." : ".");
}

const char *dump_finding_explanation(struct arena *arena, const struct dump_finding *finding)
{
    struct text text = {.arena = arena};
    const struct dump_call *call = finding->calls.items[0];
    const char *culprits = ranks_phrase(arena, &finding->ranks), *what = describe_call(arena, call);
    const char *waiters = ranks_phrase(arena, call->waiting.count ? &call->waiting : &call->queued);
    switch (finding->sign) {
    case SIGN_MISMATCH:
    case SIGN_SHIFTED:
    case SIGN_INSERTED:
        explain_versions(&text, call);
        if (call->finished)
            text_printf(&text, " The call ended all the same, so its results cannot be trusted.");
        if (finding->sign == SIGN_SHIFTED)
            explain_shift(&text, finding);
        if (finding->sign == SIGN_INSERTED)
            text_printf(&text, " What the rest call comes later on %s, which made this or an earlier call alone.",
                        culprits);
        break;
    case SIGN_LEFT_BEHIND:
        text_printf(&text, "The device or process of %s failed: %s, is still pending there, although %s.", culprits,
                    what,
                    call->done.count ? arena_printf(arena, "%s completed it", ranks_phrase(arena, &call->done))
                                     : "it needs no peer");
        break;
    case SIGN_NEVER_STARTED:
        text_printf(&text, "The device of %s never started %s, as the other members' did: it is stuck in earlier work.",
                    culprits, what);
        break;
    case SIGN_LATE:
        text_printf(&text, "The %s, has a timeout of %g s, and %s came to it %.1f s after the first rank did.", what,
                    (double)call->group->timeout_ms / 1000, culprits, (double)finding->late_ms / 1000);
        break;
    case SIGN_NO_DUMP:
        text_printf(&text,
                    "There is no dump of the hang from %s, and nothing else explains why %s got no further than "
                    "%s. If such a dump was only lost, it may clear its rank.",
                    culprits, waiters, what);
        break;
    case SIGN_NEVER_CALLED:
        text_printf(&text, "The %s, is pending on %s, but %s never came to it: the host stalled, or skipped the call.",
                    what, waiters, culprits);
        break;
    case SIGN_EXTRA_CALL:
        text_printf(&text, "Only %s made %s; %s went on without it.", culprits, what,
                    ranks_phrase(arena, &call->unissued));
        break;
    case SIGN_UNMATCHED_P2P:
        text_printf(&text, "The %s, is pending on %s, and %s never posted its counterpart.", what, waiters,
                    ranks_phrase(arena, &call->unissued));
        break;
    case SIGN_CYCLE:
        explain_cycle(&text, finding);
        break;
    case SIGN_ALL_PRESENT:
        text_printf(&text, "The dumps single out no rank: %s, is pending on %s with no member at odds. ", what,
                    culprits);
        if (!call->group->listed.count && call->sequence == 1)
            text_printf(&text, "But no dump lists this group's members: most likely one never made this first call.");
        else
            text_printf(&text, "Suspect the network or a device among them, unless the job was still running. With "
                               "TORCH_NCCL_ENABLE_TIMING=1, dumps show whose kernel never started.");
        break;
    }
    return text.data;
}
