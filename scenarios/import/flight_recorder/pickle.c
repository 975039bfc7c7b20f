/* The opcodes are those of Python's pickletools module. */
#include "scenarios/import/flight_recorder/pickle.h"

#include "base/map.h"

#include <stdlib.h>
#include <string.h>

enum { EXPANSION_MAX = 64, EXPANSION_ALLOWANCE = 1 << 20 };

struct node {
    struct plain plain;
    int64_t weight; /* what a walk of it costs, with shared parts counted each time */
    int32_t depth;
    bool sealed; /* it is inside another, whose weight would be wrong if it grew */
};

struct machine {
    struct arena *arena;
    struct error *error;
    const unsigned char *at, *end;
    int64_t weight_max;
    VEC(struct node *) stack;
    int32_vec marks;
    struct map memo;
};

static bool take(struct machine *machine, uint64_t count, const unsigned char **bytes)
{
    if (count > (uint64_t)(machine->end - machine->at))
        return FAIL(machine->error, "the pickle is cut short");
    *bytes = machine->at;
    machine->at += count;
    return true;
}

static bool take_unsigned(struct machine *machine, uint64_t width, uint64_t *number)
{
    const unsigned char *bytes;
    if (!take(machine, width, &bytes))
        return false;
    *number = 0;
    for (uint64_t i = MIN(width, 8); i > 0; i--)
        *number = *number << 8 | bytes[i - 1];
    return true;
}

static char *copy_text(struct machine *machine, const unsigned char *bytes, size_t length)
{
    return memcpy(arena_alloc(machine->arena, length + 1, 1), bytes, length);
}

static bool take_line(struct machine *machine, char **line)
{
    const unsigned char *newline = memchr(machine->at, '\n', (size_t)(machine->end - machine->at));
    if (!newline)
        return FAIL(machine->error, "the pickle is cut short");
    *line = copy_text(machine, machine->at, (size_t)(newline - machine->at));
    machine->at = newline + 1;
    return true;
}

static bool push(struct machine *machine, struct plain plain)
{
    struct node *node = NEW(machine->arena, struct node);
    *node = (struct node){.plain = plain, .weight = 1 + (plain.text ? (int64_t)strlen(plain.text) / 16 : 0)};
    VEC_PUSH(machine->arena, &machine->stack, node);
    return true;
}

static bool push_number(struct machine *machine, long double number)
{
    return push(machine, (struct plain){.kind = PLAIN_NUMBER, .number = number});
}

static bool push_signed(struct machine *machine, uint64_t width)
{
    const unsigned char *bytes;
    if (!take(machine, width, &bytes))
        return false;
    long double number = width && bytes[width - 1] >= 0x80 ? -1 : 0;
    for (uint64_t i = width; i > 0; i--)
        number = number * 256 + bytes[i - 1];
    return push_number(machine, number);
}

static bool push_double(struct machine *machine)
{
    uint64_t bits;
    if (!take_unsigned(machine, 8, &bits))
        return false;
    bits = __builtin_bswap64(bits);
    double number;
    memcpy(&number, &bits, sizeof number);
    return push_number(machine, number);
}

static bool push_counted_text(struct machine *machine, uint64_t width)
{
    uint64_t length;
    const unsigned char *bytes;
    return take_unsigned(machine, width, &length) && take(machine, length, &bytes) &&
           push(machine, (struct plain){.kind = PLAIN_TEXT, .text = copy_text(machine, bytes, length)});
}

/* Protocol 0 spells values out. Escapes in its text are left as they are. */
static bool push_line(struct machine *machine, unsigned char opcode)
{
    char *line;
    if (!take_line(machine, &line))
        return false;
    if (opcode != 'V' && opcode != 'S')
        return push_number(machine, strtold(line, NULL));
    size_t length = strlen(line);
    if (opcode == 'S' && length >= 2) {
        line[length - 1] = '\0';
        line++;
    }
    return push(machine, (struct plain){.kind = PLAIN_TEXT, .text = line});
}

/* Whether `count` values lie above the last mark. */
static bool has_values(struct machine *machine, int32_t count)
{
    int32_t floor = machine->marks.count ? machine->marks.items[machine->marks.count - 1] : 0;
    return machine->stack.count - floor >= count || FAIL(machine->error, "the pickle is damaged: a value is missing");
}

/* Removes the last mark, and says how many values lie above it. */
static bool pop_mark(struct machine *machine, int32_t *count)
{
    if (!machine->marks.count)
        return FAIL(machine->error, "the pickle is damaged: a mark is missing");
    *count = machine->stack.count - machine->marks.items[--machine->marks.count];
    return true;
}

/* Moves the top `count` values into the container. */
static bool move_into(struct machine *machine, struct node *container, int32_t count)
{
    if (container->plain.kind == PLAIN_MAP && count % 2)
        return FAIL(machine->error, "the pickle is damaged: a key has no value");
    machine->stack.count -= count;
    for (int32_t i = 0; i < count; i++) {
        struct node *item = machine->stack.items[machine->stack.count + i];
        item->sealed = true;
        container->weight += item->weight;
        container->depth = MAX(container->depth, item->depth + 1);
        if (container->sealed)
            return FAIL(machine->error, "the pickle contains itself");
        if (container->depth > PLAIN_DEPTH_MAX)
            return FAIL(machine->error, "the pickle nests more than %d deep, the limit", PLAIN_DEPTH_MAX);
        if (container->weight > machine->weight_max)
            return FAIL(machine->error, "the pickle's shared parts expand it more than %d times, the limit",
                        EXPANSION_MAX);
        VEC_PUSH(machine->arena, &container->plain.items, &item->plain);
    }
    return true;
}

static bool collect(struct machine *machine, enum plain_kind kind, int32_t count)
{
    struct node *container = NEW(machine->arena, struct node);
    *container = (struct node){.plain.kind = kind, .weight = 1};
    if (!has_values(machine, count) || !move_into(machine, container, count))
        return false;
    VEC_PUSH(machine->arena, &machine->stack, container);
    return true;
}

static bool extend(struct machine *machine, enum plain_kind kind, int32_t count)
{
    if (!has_values(machine, count + 1))
        return false;
    struct node *container = machine->stack.items[machine->stack.count - count - 1];
    if (container->plain.kind != kind)
        return FAIL(machine->error, "the pickle is damaged: it adds to a value of the wrong kind");
    return move_into(machine, container, count);
}

/* A width of 0 is an index spelled out on a line. */
static bool take_index(struct machine *machine, uint64_t width, uint64_t *index)
{
    char *line;
    if (width)
        return take_unsigned(machine, width, index);
    if (!take_line(machine, &line))
        return false;
    *index = strtoull(line, NULL, 10);
    return true;
}

static bool memo_put(struct machine *machine, uint64_t index)
{
    if (!has_values(machine, 1))
        return false;
    *map_slot(machine->arena, &machine->memo, index) = machine->stack.items[machine->stack.count - 1];
    return true;
}

static bool memo_get(struct machine *machine, uint64_t index)
{
    struct node *node = map_get(&machine->memo, index);
    if (!node)
        return FAIL(machine->error, "the pickle is damaged: it recalls a value that it never stored");
    VEC_PUSH(machine->arena, &machine->stack, node);
    return true;
}

static bool drop(struct machine *machine, int32_t count)
{
    if (!has_values(machine, count))
        return false;
    machine->stack.count -= count;
    return true;
}

enum action {
    UNKNOWN,
    CODE,
    SKIP,
    NONE,
    TRUTH,
    UNSIGNED,
    SIGNED,
    COUNTED_SIGNED,
    DOUBLE,
    COUNTED_TEXT,
    LINE,
    MARK,
    DROP,
    NEW_LIST,
    NEW_MAP,
    ADD_TO_LIST,
    ADD_TO_MAP,
    PUT,
    MEMOIZE,
    GET,
};

enum { TO_MARK = -1 };

/* `argument` is a width in bytes, a count of values, or a truth. */
static const struct opcode {
    enum action action;
    int32_t argument;
} opcodes[256] = {
    // clang-format off
    ['c'] = {CODE, 0}, [0x93] = {CODE, 0}, ['R'] = {CODE, 0}, ['b'] = {CODE, 0}, ['i'] = {CODE, 0}, ['o'] = {CODE, 0},
    [0x81] = {CODE, 0}, [0x92] = {CODE, 0}, [0x82] = {CODE, 0}, [0x83] = {CODE, 0}, [0x84] = {CODE, 0},
    ['P'] = {CODE, 0}, ['Q'] = {CODE, 0},
    [0x80] = {SKIP, 1}, [0x95] = {SKIP, 8},
    ['N'] = {NONE, 0}, [0x88] = {TRUTH, 1}, [0x89] = {TRUTH, 0},
    ['K'] = {UNSIGNED, 1}, ['M'] = {UNSIGNED, 2}, ['J'] = {SIGNED, 4}, ['G'] = {DOUBLE, 0},
    [0x8a] = {COUNTED_SIGNED, 1}, [0x8b] = {COUNTED_SIGNED, 4},
    ['U'] = {COUNTED_TEXT, 1}, ['C'] = {COUNTED_TEXT, 1}, [0x8c] = {COUNTED_TEXT, 1},
    ['T'] = {COUNTED_TEXT, 4}, ['B'] = {COUNTED_TEXT, 4}, ['X'] = {COUNTED_TEXT, 4},
    [0x8d] = {COUNTED_TEXT, 8}, [0x8e] = {COUNTED_TEXT, 8}, [0x96] = {COUNTED_TEXT, 8},
    ['I'] = {LINE, 0}, ['L'] = {LINE, 0}, ['F'] = {LINE, 0}, ['S'] = {LINE, 0}, ['V'] = {LINE, 0},
    ['('] = {MARK, 0}, ['0'] = {DROP, 1}, ['1'] = {DROP, TO_MARK},
    [']'] = {NEW_LIST, 0}, [')'] = {NEW_LIST, 0}, [0x8f] = {NEW_LIST, 0},
    [0x85] = {NEW_LIST, 1}, [0x86] = {NEW_LIST, 2}, [0x87] = {NEW_LIST, 3},
    ['l'] = {NEW_LIST, TO_MARK}, ['t'] = {NEW_LIST, TO_MARK}, [0x91] = {NEW_LIST, TO_MARK},
    ['}'] = {NEW_MAP, 0}, ['d'] = {NEW_MAP, TO_MARK},
    ['a'] = {ADD_TO_LIST, 1}, ['e'] = {ADD_TO_LIST, TO_MARK}, [0x90] = {ADD_TO_LIST, TO_MARK},
    ['s'] = {ADD_TO_MAP, 2}, ['u'] = {ADD_TO_MAP, TO_MARK},
    ['p'] = {PUT, 0}, ['q'] = {PUT, 1}, ['r'] = {PUT, 4}, [0x94] = {MEMOIZE, 0},
    ['g'] = {GET, 0}, ['h'] = {GET, 1}, ['j'] = {GET, 4},
    // clang-format on
};

static bool step(struct machine *machine, unsigned char byte)
{
    struct opcode opcode = opcodes[byte];
    if (opcode.argument == TO_MARK && !pop_mark(machine, &opcode.argument))
        return false;
    uint64_t width = (uint64_t)opcode.argument, number;
    switch (opcode.action) {
    case UNKNOWN:
        break;
    case CODE:
        return FAIL(machine->error,
                    "refused: the pickle names a class or a call (opcode 0x%02x), and a dump holds "
                    "only plain data",
                    byte);
    case SKIP:
        return take_unsigned(machine, width, &number);
    case NONE:
        return push(machine, (struct plain){.kind = PLAIN_NULL});
    case TRUTH:
        return push_number(machine, opcode.argument);
    case UNSIGNED:
        return take_unsigned(machine, width, &number) && push_number(machine, (long double)number);
    case SIGNED:
        return push_signed(machine, width);
    case COUNTED_SIGNED:
        return take_unsigned(machine, width, &number) && push_signed(machine, number);
    case DOUBLE:
        return push_double(machine);
    case COUNTED_TEXT:
        return push_counted_text(machine, width);
    case LINE:
        return push_line(machine, byte);
    case MARK:
        VEC_PUSH(machine->arena, &machine->marks, machine->stack.count);
        return true;
    case DROP:
        return drop(machine, opcode.argument);
    case NEW_LIST:
    case NEW_MAP:
        return collect(machine, opcode.action == NEW_MAP ? PLAIN_MAP : PLAIN_LIST, opcode.argument);
    case ADD_TO_LIST:
    case ADD_TO_MAP:
        return extend(machine, opcode.action == ADD_TO_MAP ? PLAIN_MAP : PLAIN_LIST, opcode.argument);
    case PUT:
        return take_index(machine, width, &number) && memo_put(machine, number);
    case MEMOIZE:
        return memo_put(machine, machine->memo.count);
    case GET:
        return take_index(machine, width, &number) && memo_get(machine, number);
    }
    return FAIL(machine->error, "the pickle is damaged: 0x%02x is not an opcode of plain data", byte);
}

const struct plain *pickle_read(struct arena *arena, const char *path, const char *data, size_t size,
                                struct error *error)
{
    const unsigned char *start = (const unsigned char *)data, *byte = start;
    struct machine machine = {.arena = arena,
                              .error = error,
                              .at = start,
                              .end = start + size,
                              .stack = {NEW_ARRAY(arena, struct node *, 16), 0, 16},
                              .weight_max = (int64_t)size * EXPANSION_MAX + EXPANSION_ALLOWANCE};
    while (take(&machine, 1, &byte)) {
        if (*byte == '.' && has_values(&machine, 1))
            return &machine.stack.items[machine.stack.count - 1]->plain;
        if (*byte == '.' || !step(&machine, *byte))
            break;
    }
    error_prefix(error, "%s: byte %td: ", path, byte - start);
    return NULL;
}

bool pickle_may_start(const char *start)
{
    static const char *const identifier = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    /* Before protocol 2 there is no header: a dictionary comes first, or else a module and a name, on a line each. */
    if (start[0] == 'c') {
        const char *name = start + strspn(start, identifier), *end = *name == '\n' ? name + 1 : name;
        end += strspn(end, identifier);
        return *name == '\n' && *end == '\n' && end[1] && strchr("(pq)", end[1]);
    }
    return start[0] == '\x80' || start[0] == '}' || strncmp(start, "(d", 2) == 0;
}
