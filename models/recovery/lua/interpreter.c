#include "models/recovery/lua/interpreter.h"

#include "base/assets.h"
#include "base/format.h"

#include <lauxlib.h>
#include <lualib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    HOOK_EVERY = 1000,
    SERVICE_INSTRUCTIONS = 50,
    LIST_MAX = 1 << 20,
    /* One instruction can copy a whole string, or compare two. So memory is paid for in instructions as it is taken,
     * and each instruction costs more once the script has made a long string. */
    BYTES_TAKEN_PER_INSTRUCTION = 32,
    BYTES_READ_PER_INSTRUCTION = 4096,
};

struct interpreter {
    struct arena *arena;
    struct interpreter_options options;
    lua_State *lua;
    size_t bytes, longest_string;
    int64_t instructions; /* in this call */
    int endless_line;
    text_vec functions;

    const char *function; /* of the call in progress */
    const struct value *arguments;
    struct value *results;
};

static struct interpreter *interpreter_of(lua_State *lua)
{
    void *interpreter;
    lua_getallocf(lua, &interpreter);
    return interpreter;
}

static void count_instructions(lua_State *lua, lua_Debug *frame);

static void charge_for_memory(struct interpreter *interpreter, size_t bytes, bool is_string)
{
    interpreter->instructions += (int64_t)(bytes / BYTES_TAKEN_PER_INSTRUCTION);
    if (is_string)
        interpreter->longest_string = MAX(interpreter->longest_string, bytes);
    if (interpreter->instructions > INTERPRETER_INSTRUCTIONS_MAX)
        lua_sethook(interpreter->lua, count_instructions, LUA_MASKCOUNT, 1);
}

static void *allocate(void *context, void *memory, size_t old_size, size_t size)
{
    struct interpreter *interpreter = context;
    bool is_string = !memory && old_size == LUA_TSTRING; /* a new object's type comes in place of its old size */
    old_size = memory ? old_size : 0;
    if (size == 0) {
        free(memory);
        interpreter->bytes -= old_size;
        return NULL;
    }
    if (size > old_size && size - old_size > INTERPRETER_BYTES_MAX - interpreter->bytes)
        return NULL;
    void *resized = realloc(memory, size);
    if (!resized)
        return NULL;
    interpreter->bytes += size - old_size;
    charge_for_memory(interpreter, size > old_size ? size - old_size : 0, is_string);
    return resized;
}

/* The line that the user's own code has reached, below any library functions. */
static int user_line(lua_State *lua)
{
    lua_Debug frame;
    for (int level = 0; lua_getstack(lua, level, &frame); level++)
        if (lua_getinfo(lua, "Sl", &frame) && frame.source[0] == '@')
            return frame.currentline;
    return 0;
}

/* Once over the limit, every instruction fails, so that no pcall can go on. */
static void count_instructions(lua_State *lua, lua_Debug *frame)
{
    (void)frame;
    struct interpreter *interpreter = interpreter_of(lua);
    interpreter->instructions += HOOK_EVERY * (1 + (int64_t)(interpreter->longest_string / BYTES_READ_PER_INSTRUCTION));
    if (interpreter->instructions <= INTERPRETER_INSTRUCTIONS_MAX)
        return;
    if (!interpreter->endless_line)
        interpreter->endless_line = user_line(lua);
    lua_sethook(lua, count_instructions, LUA_MASKCOUNT, 1);
    lua_pushnil(lua);
    lua_error(lua);
}

static int print(lua_State *lua)
{
    struct interpreter *interpreter = interpreter_of(lua);
    const char *text = luaL_checkstring(lua, 1);
    if (interpreter->options.print)
        interpreter->options.print(interpreter->options.context, text);
    return 0;
}

/* Gives every error the line of the user's code, if it has none. */
static int locate_error(lua_State *lua)
{
    const char *name = interpreter_of(lua)->options.name;
    const char *message = lua_isstring(lua, 1) ? lua_tostring(lua, 1) : "an error that is not text";
    static const char *const chunks[] = {"script:", "library:"};
    for (size_t i = 0; i < COUNT_OF(chunks); i++) {
        const char *after = strncmp(message, chunks[i], strlen(chunks[i])) ? NULL : message + strlen(chunks[i]);
        if (after && i == 0)
            return lua_pushfstring(lua, "%s:%s", name, after), 1;
        if (after && strstr(after, ": "))
            message = strstr(after, ": ") + 2;
    }
    lua_pushfstring(lua, "%s:%d: %s", name, user_line(lua), message);
    return 1;
}

static bool protect(struct interpreter *interpreter, lua_CFunction body, struct error *error)
{
    lua_State *lua = interpreter->lua;
    const char *name = interpreter->options.name;
    interpreter->instructions = 0;
    lua_settop(lua, 0);
    lua_sethook(lua, count_instructions, LUA_MASKCOUNT, HOOK_EVERY);
    lua_pushcfunction(lua, locate_error);
    lua_pushcfunction(lua, body);
    int status = lua_pcall(lua, 0, 0, 1);
    if (interpreter->instructions > INTERPRETER_INSTRUCTIONS_MAX)
        return FAIL(error, "%s:%d: stopped after %s instructions; is there an endless loop?", name,
                    interpreter->endless_line, format_count(INTERPRETER_INSTRUCTIONS_MAX).text);
    if (status == LUA_ERRMEM)
        return FAIL(error, "%s: the script needs more than its %s of memory", name,
                    format_bytes(INTERPRETER_BYTES_MAX).text);
    return status == LUA_OK || FAIL(error, "%s", lua_isstring(lua, -1) ? lua_tostring(lua, -1) : "the script failed");
}

static void load_text(lua_State *lua, const char *source, const char *chunk)
{
    if (luaL_loadbufferx(lua, source, strlen(source), chunk, "t") != LUA_OK)
        lua_error(lua);
}

static int serve(lua_State *lua);

static int start(lua_State *lua)
{
    static const luaL_Reg libraries[] = {{LUA_GNAME, luaopen_base},
                                         {LUA_TABLIBNAME, luaopen_table},
                                         {LUA_STRLIBNAME, luaopen_string},
                                         {LUA_MATHLIBNAME, luaopen_math}};
    struct interpreter *interpreter = interpreter_of(lua);
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        luaL_requiref(lua, libraries[i].name, libraries[i].func, true);
    lua_newtable(lua);
    for (int service = 0; interpreter->options.services && interpreter->options.services[service]; service++) {
        lua_pushinteger(lua, service);
        lua_pushcclosure(lua, serve, 1);
        lua_setfield(lua, -2, interpreter->options.services[service]);
    }
    lua_setglobal(lua, "podsim");
    load_text(lua, asset_find("models/recovery/lua/prelude.lua")->data, "=library");
    lua_pushcfunction(lua, print);
    lua_pushinteger(lua, (lua_Integer)(interpreter->options.seed >> 1));
    lua_call(lua, 2, 1);

    load_text(lua, interpreter->options.source, "@script");
    lua_call(lua, 0, 0);
    lua_call(lua, 0, 1); /* what the prelude returned lists the new functions */
    for (lua_Integer i = 1; lua_rawgeti(lua, -1, i) == LUA_TSTRING; i++) {
        VEC_PUSH(interpreter->arena, &interpreter->functions, arena_text(interpreter->arena, lua_tostring(lua, -1)));
        lua_pop(lua, 1);
    }
    return 0;
}

struct interpreter *interpreter_open(struct arena *arena, const struct interpreter_options *options,
                                     struct error *error)
{
    struct interpreter *interpreter = NEW(arena, struct interpreter);
    *interpreter = (struct interpreter){.arena = arena, .options = *options};
    interpreter->lua = lua_newstate(allocate, interpreter);
    if (!interpreter->lua) {
        error_set(error, STATUS_BAD_INPUT, "%s: there is no memory to start Lua", options->name);
        return NULL;
    }
    if (protect(interpreter, start, error))
        return interpreter;
    interpreter_close(interpreter);
    return NULL;
}

void interpreter_close(struct interpreter *interpreter)
{
    if (interpreter && interpreter->lua) {
        lua_close(interpreter->lua);
        interpreter->lua = NULL;
    }
}

const text_vec *interpreter_functions(const struct interpreter *interpreter)
{
    return &interpreter->functions;
}

/* The values are podsim's own, and a few levels deep. */
static void push_value(lua_State *lua, const struct value *value)
{
    if (value->kind == VALUE_NULL) {
        lua_pushnil(lua);
    } else if (value->kind == VALUE_BOOL) {
        lua_pushboolean(lua, value->number != 0);
    } else if (value->kind == VALUE_NUMBER && value->number == floor(value->number) && fabs(value->number) < 1e15) {
        lua_pushinteger(lua, (lua_Integer)value->number);
    } else if (value->kind == VALUE_NUMBER) {
        lua_pushnumber(lua, value->number);
    } else if (value->kind == VALUE_TEXT) {
        lua_pushstring(lua, value->text);
    } else {
        lua_newtable(lua);
        for (int32_t i = 0; i < value->children.count; i++) {
            push_value(lua, value->children.items[i]);
            if (value->kind == VALUE_MAP)
                lua_setfield(lua, -2, value->children.items[i]->key);
            else
                lua_rawseti(lua, -2, i + 1);
        }
    }
}

/* What is no plain value becomes an empty map, which nothing takes for one. */
static void take_scalar(lua_State *lua, int index, struct value *parent, const char *key)
{
    int type = lua_type(lua, index);
    if (type == LUA_TBOOLEAN)
        value_put_bool(parent, key, lua_toboolean(lua, index));
    else if (type == LUA_TNUMBER)
        value_put_number(parent, key, lua_tonumber(lua, index));
    else if (type == LUA_TSTRING)
        value_put_text(parent, key, lua_tostring(lua, index));
    else
        value_put(parent, key, value_create(parent->arena, type == LUA_TNIL ? VALUE_NULL : VALUE_MAP));
}

static void take_value(lua_State *lua, int index, struct value *parent)
{
    if (!lua_istable(lua, index)) {
        take_scalar(lua, index, parent, NULL);
        return;
    }
    lua_Unsigned length = MIN(lua_rawlen(lua, index), LIST_MAX);
    struct value *table = length ? value_put_list(parent, NULL) : value_put_map(parent, NULL);
    for (lua_Unsigned i = 1; i <= length; i++) {
        lua_rawgeti(lua, index, (lua_Integer)i);
        take_scalar(lua, -1, table, NULL);
        lua_pop(lua, 1);
    }
    if (length)
        return;
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1))
        take_scalar(lua, -1, table,
                    lua_type(lua, -2) == LUA_TSTRING ? arena_text(parent->arena, lua_tostring(lua, -2)) : "?");
}

static int serve(lua_State *lua)
{
    struct interpreter *interpreter = interpreter_of(lua);
    const struct interpreter_options *options = &interpreter->options;
    int32_t service = (int32_t)lua_tointeger(lua, lua_upvalueindex(1));
    if (!interpreter->results)
        return luaL_error(lua, "podsim.%s can be called only from a hook", options->services[service]);
    struct arena *arena = arena_create(interpreter->results->arena);
    struct value *arguments = value_create(arena, VALUE_LIST), *results = value_create(arena, VALUE_LIST);
    struct error error = {0};
    for (int index = 1, count = lua_gettop(lua); index <= count; index++)
        take_value(lua, index, arguments);
    bool served = options->serve(options->context, service, arguments, results, &error);
    int count = results->children.count;
    VEC_EACH(result, &results->children)
        push_value(lua, *result);
    arena_destroy(arena);
    interpreter->instructions += SERVICE_INSTRUCTIONS;
    return served ? count : luaL_error(lua, "podsim.%s: %s", options->services[service], error.message);
}

static int call(lua_State *lua)
{
    struct interpreter *interpreter = interpreter_of(lua);
    lua_getglobal(lua, interpreter->function);
    VEC_EACH(argument, &interpreter->arguments->children)
        push_value(lua, *argument);
    lua_call(lua, interpreter->arguments->children.count, 2);
    for (int index = 1; index <= 2; index++)
        take_value(lua, index, interpreter->results);
    return 0;
}

bool interpreter_call(struct interpreter *interpreter, const char *function, const struct value *arguments,
                      struct value *results, struct error *error)
{
    interpreter->function = function;
    interpreter->arguments = arguments;
    interpreter->results = results;
    return protect(interpreter, call, error);
}
