#include "scenarios/import/torch.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct spelling {
    const char *part;
    int32_t meaning;
};

/* The first whose part is in the name, once that is in lower case with no underscores. */
static int32_t look_up(const char *name, const struct spelling *spellings)
{
    char squeezed[96] = {0};
    for (size_t length = 0; *name && length < sizeof squeezed - 1; name++)
        if (*name != '_')
            squeezed[length++] = (char)tolower((unsigned char)*name);
    while (spellings->part && !strstr(squeezed, spellings->part))
        spellings++;
    return spellings->meaning;
}

int32_t torch_op(const char *name)
{
    static const struct spelling spellings[] = {
        {"barrier", CALL_BARRIER},
        {"allreduce", CALL_ALL_REDUCE},
        {"reducescatter", CALL_REDUCE_SCATTER},
        {"allgather", CALL_ALL_GATHER},
        {"alltoall", CALL_ALL_TO_ALL},
        {"broadcast", CALL_BROADCAST},
        {"reduce", CALL_REDUCE},
        {"gather", TORCH_GATHER},
        {"scatter", TORCH_SCATTER},
        {"sendrecv", TORCH_OTHER},
        {"send", TORCH_SEND},
        {"recv", TORCH_RECV},
        {"coalesced", TORCH_COALESCED},
        {NULL, TORCH_OTHER},
    };
    return look_up(name, spellings);
}

int32_t torch_element_bytes(const char *name)
{
    static const struct spelling spellings[] = {
        {"complexdouble", 16},
        {"complex<double", 16},
        {"complex", 8},
        {"float8", 1},
        {"float4", 1},
        {"int8", 1},
        {"byte", 1},
        {"char", 1},
        {"bool", 1},
        {"16", 2},
        {"half", 2},
        {"short", 2},
        {"64", 8},
        {"double", 8},
        {"long", 8},
        {"float", 4},
        {"int", 4},
        {NULL, 0},
    };
    return look_up(name, spellings);
}

const char *torch_program_op(int32_t op)
{
    static const char *const others[] = {"gather", "scatter", "send", "recv", "all_reduce", "all_reduce"};
    return op <= CALL_BARRIER ? call_op_names[op] : others[op - TORCH_GATHER];
}

enum dtype torch_dtype(const char *name)
{
    bool real = strstr(name, "Float") || strstr(name, "Half") || strstr(name, "Double");
    switch (torch_element_bytes(name)) {
    case 1:
        return real ? DTYPE_FP8 : DTYPE_INT8;
    case 2:
        return name[0] == 'B' ? DTYPE_BF16 : DTYPE_FP16;
    case 4:
        return real ? DTYPE_FP32 : DTYPE_INT32;
    case 8:
        return real ? DTYPE_FP64 : DTYPE_INT64;
    default:
        return DTYPE_FP32;
    }
}

/* It recurses no deeper than PLAIN_DEPTH_MAX. */
static int64_t shape_elements(const struct plain *shape)
{
    if (plain_count(shape) && plain_item(shape, 0)->kind == PLAIN_LIST)
        return torch_elements(shape);
    double elements = 1;
    for (int32_t i = 0; i < plain_count(shape); i++) {
        int64_t length = plain_integer(plain_item(shape, i), 0);
        elements = MIN(elements * (double)MAX(length, 0), (double)TORCH_ELEMENTS_MAX);
    }
    return (int64_t)elements;
}

int64_t torch_elements(const struct plain *shapes)
{
    int64_t elements = 0;
    for (int32_t i = 0; i < plain_count(shapes); i++) {
        elements += shape_elements(plain_item(shapes, i));
        elements = MIN(elements, TORCH_ELEMENTS_MAX);
    }
    return elements;
}

int32_t torch_peer(const char *name)
{
    const char *arrow = strstr(name, "->") ? strstr(name, "->") : strstr(name, "<-");
    if (!arrow || !isdigit((unsigned char)arrow[2]))
        return -1;
    long long peer = strtoll(arrow + 2, NULL, 10);
    return peer < IMPORT_RANKS_MAX ? (int32_t)peer : -1;
}
