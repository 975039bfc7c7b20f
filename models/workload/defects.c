#include "models/workload/defects.h"

#include "base/map.h"
#include "models/diagnosis/cause.h"

const char *const defect_names[] = {"single-rank-scale-dropped", "unbalanced-p2p-group", NULL};

/* The library, as one rank's thread sees it. */
struct library_state {
    const struct job *job;
    const struct rank *rank;
    unsigned defects, triggered;
    int32_t group_depth;
    struct arena *scratch;
    struct map peers;    /* by slot and member: those that it has a communicator for */
    struct map followed; /* blocks, which can meet no new peer when they run again */
};

static const struct group *group_of(const struct library_state *library, const struct op *op)
{
    return &library->job->groups.items[library->rank->memberships.items[op->slot].group];
}

/* Within a group call nothing is launched, so the creation of a communicator would never end. The library therefore
 * ends the open group calls, creates it, and starts as many again. */
static void connect(struct library_state *library, const struct op *op)
{
    void **known = map_slot(library->scratch, &library->peers, pair_key(op->slot, op->peer));
    if (*known || group_of(library, op)->on_host)
        return;
    *known = library;
    int32_t open = library->group_depth;
    library->triggered |= open > 0 ? DEFECT_UNBALANCED_P2P_GROUP : 0;
    library->group_depth = library->defects & DEFECT_UNBALANCED_P2P_GROUP ? 0 : open;
}

static void take_call(struct library_state *library, const struct op *op)
{
    if (op->kind == OP_SEND || op->kind == OP_RECV)
        connect(library, op);
    else if (op->kind == OP_COLLECTIVE && op->call->op == CALL_REDUCE_SCATTER &&
             op->call->reduction == REDUCE_PREMUL_SUM && group_of(library, op)->ranks.count == 1)
        library->triggered |= DEFECT_SINGLE_RANK_SCALE_DROPPED;
}

/* A batch is a group start, its calls, and a group end. Returns whether that end finds a group call open. */
static bool take_batch(struct library_state *library, const struct op *batch)
{
    library->group_depth++;
    VEC_EACH(op, &batch->block->ops)
        take_call(library, op);
    return library->group_depth-- > 0;
}

/* The operations before `op`, and then `last`. */
static const struct block *cut_short(struct arena *arena, const struct block *block, const struct op *op,
                                     struct op last)
{
    struct block *cut = NEW(arena, struct block);
    for (const struct op *kept = block->ops.items; kept < op; kept++)
        VEC_PUSH(arena, &cut->ops, *kept);
    VEC_PUSH(arena, &cut->ops, last);
    return cut;
}

/* The block itself, or what runs of it before the library fails. */
static const struct block *follow(struct library_state *library, const struct block *block)
{
    struct arena *arena = library->job->arena;
    if (map_get(&library->followed, (uintptr_t)block))
        return block;
    *map_slot(library->scratch, &library->followed, (uintptr_t)block) = library;
    VEC_EACH(op, &block->ops) {
        const struct block *inner = op->kind == OP_REPEAT && op->times > 0 ? follow(library, op->block) : op->block;
        if (inner != op->block)
            return cut_short(arena, block, op, (struct op){OP_REPEAT, .block = inner, .times = 1});
        take_call(library, op);
        if (op->kind == OP_BATCH && !take_batch(library, op)) {
            const char *message =
                arena_printf(arena,
                             "a group end on %s finds no group call open: the library left it to create "
                             "the communicator for a new peer, and did not start it again",
                             group_of(library, op)->name);
            return cut_short(arena, block, op,
                             (struct op){OP_CRASH, .label = CAUSE_UNBALANCED_GROUP_CALL, .name = message,
                                         .line = op->line, .written_as = "group_end"});
        }
    }
    return block;
}

/* Ranks with one program fare alike, unless their groups differ in size or backend. */
static uint64_t rank_key(const struct job *job, const struct rank *rank)
{
    uint64_t key = hash_mix(1, (uintptr_t)rank->program);
    VEC_EACH(membership, &rank->memberships) {
        const struct group *group = &job->groups.items[membership->group];
        key = hash_text(hash_mix(key, 2U * (group->ranks.count == 1) + group->on_host), group->name);
    }
    return key;
}

void defects_apply(unsigned defects, struct job *job, struct arena *arena, text_vec *warnings)
{
    if (!defects)
        return;
    unsigned triggered = 0;
    struct map programs = {0};
    VEC_EACH(rank, &job->ranks) {
        void **program = map_slot(arena, &programs, rank_key(job, rank));
        if (!*program && rank->program) {
            struct library_state library = {job, rank, defects, .scratch = arena_create(NULL)};
            *program = (void *)follow(&library, rank->program);
            triggered |= library.triggered;
            arena_destroy(library.scratch);
        }
        rank->program = *program;
    }
    if (defects & ~triggered & DEFECT_UNBALANCED_P2P_GROUP)
        VEC_PUSH(
            arena, warnings,
            "runtime.defects: unbalanced-p2p-group has no effect: no rank first reaches a peer with a send or receive "
            "inside a group call, such as a batch");
    if (defects & ~triggered & DEFECT_SINGLE_RANK_SCALE_DROPPED)
        VEC_PUSH(arena, warnings,
                 "runtime.defects: single-rank-scale-dropped has no effect: no group of one rank has a reduce_scatter "
                 "with premul_sum");
    else if (defects & DEFECT_SINGLE_RANK_SCALE_DROPPED && !job->verify)
        VEC_PUSH(arena, warnings,
                 "runtime.defects: single-rank-scale-dropped changes only values, which nothing checks; set "
                 "workload.verify");
}
