#include "models/diagnosis/siblings.h"

#include "base/map.h"

static uint64_t hash_pattern(const struct group *group)
{
    uint64_t hash = hash_mix(0, group->on_host);
    VEC_EACH(rank, &group->ranks)
        hash = hash_mix(hash, (uint32_t)(*rank - group->ranks.items[0]));
    return hash;
}

const int32_vec **siblings_find(struct arena *arena, const struct job *job)
{
    const int32_vec **siblings = NEW_ARRAY(arena, const int32_vec *, job->groups.count);
    struct map namesakes = {0}, joined = {0}, lists = {0};
    VEC_EACH(group, &job->groups)
        ++*MAP_ITEM(arena, &namesakes, hash_text(0, group->name), int32_t);
    for (int32_t index = 0; index < job->groups.count; index++) {
        const struct group *group = &job->groups.items[index];
        uint64_t name = hash_text(0, group->name);
        uint64_t key = *MAP_ITEM(arena, &namesakes, name, int32_t) > 1 ? name : hash_pattern(group);
        /* A group that overlaps earlier ones of its kind goes to a later list than theirs. */
        int32_t list = 0;
        VEC_EACH(rank, &group->ranks)
            list = MAX(list, *MAP_ITEM(arena, &joined, hash_mix(key, (uint64_t)*rank), int32_t));
        VEC_EACH(rank, &group->ranks)
            *MAP_ITEM(arena, &joined, hash_mix(key, (uint64_t)*rank), int32_t) = list + 1;
        int32_vec *groups = MAP_ITEM(arena, &lists, hash_mix(key, (uint64_t)list), int32_vec);
        VEC_PUSH(arena, groups, index);
        siblings[index] = groups;
    }
    return siblings;
}
