#include "models/runtime/shortcuts/folding/uses.h"

#include "models/runtime/internal.h"

struct program_uses {
    use_vec uses;
    struct map seen; /* blocks, communicators and calls */
};

static void collect_uses(struct arena *arena, struct program_uses *program, const struct block *block)
{
    if (!block || !map_add(arena, &program->seen, (uintptr_t)block))
        return;
    VEC_EACH(op, &block->ops) {
        if (op->kind == OP_REPEAT || op->kind == OP_BATCH)
            collect_uses(arena, program, op->block);
        if (!op_communicates(op))
            continue;
        uint64_t comm = HASH_OF(op->kind, (uint64_t)op->slot, op->kind == OP_COLLECTIVE ? 0 : (uint64_t)op->peer);
        if (map_add(arena, &program->seen, hash_mix(comm, (uintptr_t)op->call)))
            VEC_PUSH(arena, &program->uses, (struct use){op, map_add(arena, &program->seen, comm)});
    }
}

const use_vec *uses_of(struct arena *arena, struct map *known, const struct block *program)
{
    void **slot = map_slot(arena, known, (uintptr_t)program);
    if (!*slot) {
        *slot = NEW(arena, struct program_uses);
        collect_uses(arena, *slot, program);
    }
    return &((const struct program_uses *)*slot)->uses;
}
