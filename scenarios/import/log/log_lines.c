/* Recognises the messages in a log. They are found by their own words, wherever they stand in a line, since launchers
 * put prefixes before them and ranks write over each other. */
#include "scenarios/import/log/log_facts.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { FIELDS_WITHIN = 400, NAME_MAX_LENGTH = 100, SAME_QUEUE = 64 };

/* The part of a line that one process wrote. */
struct message {
    char *text;
    int32_t rank;  /* from PyTorch's "[rank3]:", or -1 */
    int32_t label; /* from srun's "3: " or mpirun's "[1,3]<stderr>:", or -1 */
    int32_t time_s;
};

/* What follows `key`, if that begins within `reach` bytes; otherwise null. */
static const char *after(const char *text, const char *key, size_t reach)
{
    size_t length = strlen(key), left = strnlen(text, reach);
    for (const char *at = text; (at = memchr(at, *key, left - (size_t)(at - text))); at++)
        if (strncmp(at, key, length) == 0)
            return at + length;
    return NULL;
}

static int64_t number_at(const char *at, int64_t fallback)
{
    char *end = NULL;
    long long number = at ? strtoll(at, &end, 10) : 0;
    return at && end != at && llabs(number / 2) < TORCH_ELEMENTS_MAX ? number : fallback;
}

static int64_t field(const char *text, const char *key, int64_t fallback)
{
    return number_at(after(text, key, FIELDS_WITHIN), fallback);
}

static int32_t as_rank(int64_t number)
{
    return number >= 0 && number < IMPORT_RANKS_MAX ? (int32_t)number : -1;
}

/* Up to any of `ends`; empty if `at` is null. */
static struct phrase word_at(const char *at, const char *ends)
{
    struct phrase word = {{0}};
    for (size_t i = 0; at && at[i] && !strchr(ends, at[i]) && i < NAME_MAX_LENGTH; i++)
        word.text[i] = (char)(at[i] >= ' ' && at[i] <= '~' ? at[i] : '?');
    return word;
}

static const char *name_at(struct log_facts *facts, const char *at, const char *ends)
{
    return dump_intern(&facts->pool, word_at(at, ends).text);
}

/* The first hh:mm:ss near the start. */
static int32_t find_time(const char *text)
{
    const char *end = text + strnlen(text, 100);
    for (const char *at = text; at + 8 <= end; at++) {
        bool fits = at[2] == ':' && at[5] == ':' && (at == text || (at[-1] != '<' && !isdigit((unsigned char)at[-1])));
        for (int32_t i = 0; fits && i < 8; i++)
            fits = i % 3 == 2 || isdigit((unsigned char)at[i]);
        if (fits && at[8] != '<' && number_at(at, 0) < 24 && at[3] < '6' && at[6] < '6' &&
            !isdigit((unsigned char)at[8]))
            return (int32_t)(number_at(at, 0) * 3600 + number_at(at + 3, 0) * 60 + number_at(at + 6, 0));
    }
    return LOG_NO_TIME;
}

struct log_facts log_facts_start(struct arena *arena)
{
    return (struct log_facts){.pool.arena = arena,
                              .first_timeout_s = LOG_NO_TIME,
                              .last_line_s = LOG_NO_TIME,
                              .launcher_kill_s = LOG_NO_TIME,
                              .summary_rank = -1,
                              .npu_rank = -1};
}

static struct log_rank *rank_in(struct arena *arena, struct map *index, log_rank_vec *list, uint64_t key, int32_t rank)
{
    void **slot = map_slot(arena, index, key);
    if (!*slot) {
        struct log_rank *added = *slot = NEW(arena, struct log_rank);
        *added = (struct log_rank){rank, .active_s = {LOG_NO_TIME, LOG_NO_TIME}, .label = -1};
        VEC_PUSH(arena, list, added);
    }
    return *slot;
}

struct log_rank *log_add_rank(struct log_facts *facts, int32_t rank)
{
    facts->least_size = MAX(facts->least_size, rank + 1);
    return rank_in(facts->pool.arena, &facts->by_rank, &facts->ranks, (uint64_t)rank, rank);
}

static void note_size(struct log_facts *facts, int64_t size)
{
    facts->stated_size = MAX(facts->stated_size, as_rank(size - 1) + 1);
}

static void note_timeout(struct log_facts *facts, int32_t time_s)
{
    facts->timed_out = facts->file_timed_out = true;
    if (facts->first_timeout_s < 0 || log_seconds_between(facts->first_timeout_s, time_s) < 0)
        facts->first_timeout_s = time_s;
}

static struct log_call new_call(const struct message *message)
{
    return (struct log_call){.op = TORCH_OTHER, .group_rank = -1, .local_group = -1, .time_s = message->time_s};
}

/* A host runs ahead of its device, so the call that times out first is the one that the rank waits in. */
static void note_call(struct log_facts *facts, const struct message *message, int32_t rank, const struct log_call *call,
                      bool is_tag)
{
    note_timeout(facts, message->time_s);
    facts->folded |= after(message->text, "x across cluster]", 2 * FIELDS_WITHIN) != NULL;
    facts->least_size = MAX(facts->least_size, MAX(call->group_size, call->group_rank + 1));
    if (rank < 0 && call->group_rank < 0)
        return;
    struct log_rank *state =
        rank >= 0 ? log_add_rank(facts, rank)
                  : rank_in(facts->pool.arena, &facts->unplaced_index, &facts->unplaced,
                            (uint64_t)(message->label + 1) << 32 | (uint32_t)call->group_rank, call->group_rank);
    state->label = message->label;
    struct log_call **kept = is_tag ? &state->tag : &state->call;
    facts->unplaced_clash |= rank < 0 && *kept && llabs((*kept)->sequence - call->sequence) > SAME_QUEUE;
    if (!*kept)
        *kept = arena_copy(facts->pool.arena, call, 1, sizeof *call);
    else if ((call->started && !(*kept)->started) || ((*kept)->group_rank < 0 && call->group_rank >= 0))
        **kept = *call;
}

static int32_t op_named(const char *at)
{
    int32_t op = torch_op(word_at(at, ",)]").text);
    return op == TORCH_SEND || op == TORCH_COALESCED ? TORCH_RECV : op;
}

/* [Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=2, OpType=ALLREDUCE, NumelIn=8, ...) */
static void read_watchdog(struct log_facts *facts, struct message *message, const char *at)
{
    const char *open = at;
    while (open > message->text && at - open < 16 && *open != '[')
        open--;
    struct log_call call = new_call(message);
    call.group_rank = as_rank(number_at(after(open, "[Rank ", 1), -1));
    char fields[FIELDS_WITHIN] = {0};
    memcpy(fields, at, strnlen(at, sizeof fields - 1));
    char *next = strstr(fields + 1, "Watchdog");
    *(next ? next : fields + sizeof fields - 1) = 0;
    /* A message that was cut or wrapped may have lost digits. */
    if (!after(fields, "ran for", FIELDS_WITHIN)) {
        note_timeout(facts, message->time_s);
        return;
    }
    call.op = op_named(after(fields, "OpType=", FIELDS_WITHIN));
    call.sequence = MAX(field(fields, "SeqNum=", 0), 0);
    call.elements = MAX(field(fields, "NumelIn=", 0), 0);
    call.timeout_ms = field(fields, "Timeout(ms)=", 0);
    int64_t in = call.elements, out = field(fields, "NumelOut=", 0), whole = MAX(in, out), part = MIN(in, out);
    if ((call.op == CALL_ALL_GATHER || call.op == CALL_REDUCE_SCATTER) && part > 0 && whole > part && whole % part == 0)
        call.group_size = as_rank(whole / part - 1) + 1;
    call.elements = call.op == CALL_ALL_GATHER ? MAX(whole, 0) : in;
    /* What follows "what():" comes from whichever process is dying, and not from the one whose line it broke into. */
    const char *dying = after(message->text, "what():", MIN((size_t)(at - message->text), FIELDS_WITHIN));
    note_call(facts, message, dying ? -1 : message->rank, &call, false);
    message->rank = -1;
}

/* [PG 0 Rank 2], [PG 0 (default_pg) Rank 2] or [PG ID 4 PG GUID 20(mesh_tp) Rank 1], and the call that it speaks of. */
static void read_group_tag(struct log_facts *facts, struct message *message, const char *at)
{
    static const char *const keys[] = {
        "watchdog at work: ", "work sequence id: ", "Timeout at NCCL work: ", "(SeqNum="};
    struct phrase tag = word_at(at, "]");
    struct log_call call = new_call(message);
    call.group_rank = as_rank(field(tag.text, " Rank ", -1));
    call.sequence = -1;
    for (size_t i = 0; i < COUNT_OF(keys) && call.sequence < 0; i++)
        call.sequence = number_at(after(at, keys[i], 250), -1);
    if (call.group_rank < 0 || call.sequence < 0)
        return;
    const char *description = strchr(tag.text, '('), *guid = after(tag.text, "GUID ", sizeof tag.text);
    call.description = description ? name_at(facts, description + 1, ")") : NULL;
    call.local_group = field(tag.text, "PG ID ", field(tag.text, "PG ", -1));
    bool is_default = description && strcmp(call.description, "default_pg") == 0;
    call.group = guid                                  ? name_at(facts, guid, "( ")
                 : is_default || call.local_group == 0 ? dump_intern(&facts->pool, "0")
                                                       : NULL;
    bool dying = after(message->text, "what():", MIN((size_t)(at - message->text), FIELDS_WITHIN));
    note_call(facts, message, dying ? -1 : message->rank, &call, true);
}

static void read_dump_signal(struct log_facts *facts, struct message *message, const char *at)
{
    note_timeout(facts, message->time_s);
    if (message->rank < 0)
        return;
    struct log_rank *rank = log_add_rank(facts, message->rank);
    rank->signalled = true;
    rank->enqueued = field(at, "work: ", -1);
    rank->completed = field(at, "completed NCCL work: ", -1);
}

/* Waits that name no call: for a peer over gloo, for a communicator, or for an HCCL link. */
static void read_other_wait(struct log_facts *facts, struct message *message, const char *at)
{
    struct log_call call = new_call(message);
    call.op = TORCH_RECV;
    call.timeout_ms = field(at, "waiting ", 0);
    note_call(facts, message, message->rank >= 0 ? message->rank : facts->npu_rank, &call, false);
}

static void read_stuck_watchdog(struct log_facts *facts, struct message *message, const char *at)
{
    (void)at;
    note_timeout(facts, message->time_s);
}

/* (PID:41206, Device:6, RankID:6) */
static void read_npu_error(struct log_facts *facts, struct message *message, const char *at)
{
    (void)message;
    facts->npu_rank = as_rank(field(at, "RankID:", -1));
    if (facts->npu_rank >= 0)
        *map_slot(facts->pool.arena, &facts->npu_ranks, (uint64_t)field(at, "PID:", 0)) =
            log_add_rank(facts, facts->npu_rank);
}

/* The remote rank that HCCL names is only a neighbour in the algorithm, and may itself be waiting. */
static void read_hccl(struct log_facts *facts, struct message *message, const char *at)
{
    enum { REACH = 4 * FIELDS_WITHIN, HCCL_TIMEOUT_MS = 1836000 };
    struct log_call call = new_call(message);
    call.is_hccl = true;
    call.timeout_ms = HCCL_TIMEOUT_MS;
    call.op = op_named(word_at(after(at, "tag[", REACH), "_]").text);
    call.group_rank = as_rank(number_at(after(at, "rankId[", REACH), -1));
    call.group_size = as_rank(number_at(after(at, "rankSize[", REACH), 0) - 1) + 1;
    const char *group = after(at, "group:[", REACH), *remote = after(at, "remote rank", REACH);
    call.remote_rank = remote ? as_rank(number_at(remote + strspn(remote, ": ["), -1)) : -1;
    call.group = group ? name_at(facts, group, "]") : NULL;
    const struct log_rank *process = map_get(&facts->npu_ranks, (uint64_t)field(message->text, "PID: ", -1));
    note_call(facts, message,
              message->rank >= 0 ? message->rank
              : process          ? process->rank
                                 : facts->npu_rank,
              &call, false);
    facts->npu_rank = -1;
}

/* Null unless the whole list is there. Every member prints it, so it is kept once. */
static const int32_vec *paddle_members(struct log_facts *facts, const char *at, int64_t count)
{
    int32_vec ranks = {0};
    for (at += *at == '['; isdigit((unsigned char)*at) && as_rank(number_at(at, -1)) >= 0; at += strspn(at, ", ")) {
        VEC_PUSH(facts->pool.arena, &ranks, (int32_t)number_at(at, 0));
        at += strspn(at, "0123456789");
    }
    const int32_vec *members = ranks.count && ranks.count == count ? dump_intern_ranks(&facts->pool, &ranks) : NULL;
    arena_free(ranks.items);
    return members;
}

/* group_key:K,group_ranks:[0,1],global_rank:0,local_rank:0,comm_count:5,op:ALLREDUCE,started:1,completed:0,numel:8,...
 * A long one comes in parts, of which only the first has the key. */
static void read_paddle_key(struct log_facts *facts, struct message *message, const char *at)
{
    (void)message;
    facts->paddle_group = name_at(facts, at + strlen("group_key:"), ",");
}

static void read_paddle_task(struct log_facts *facts, struct message *message, const char *at)
{
    int32_t rank = as_rank(field(at, "global_rank:", -1));
    struct log_call call = new_call(message);
    call.sequence = field(at, "comm_count:", -1);
    if (rank < 0 || call.sequence < 0)
        return;
    call.group = facts->paddle_group;
    call.group_rank = as_rank(field(at, "local_rank:", -1));
    call.group_size = as_rank(field(at, "nranks:", 0) - 1) + 1;
    call.op = op_named(after(at, "op:", FIELDS_WITHIN));
    call.elements = MAX(field(at, "numel:", 0), 0);
    call.started = field(at, "started:", 0);
    if (field(at, "completed:", 0)) {
        note_timeout(facts, message->time_s);
        log_add_rank(facts, rank)->finished_calls = true;
        return;
    }
    const char *list = after(message->text, "group_ranks:", FIELDS_WITHIN);
    call.members =
        list && at - list < 16LL * (call.group_size + 4) ? paddle_members(facts, list, call.group_size) : NULL;
    note_call(facts, message, rank, &call, false);
}

static void note_death(struct log_facts *facts, int32_t rank, const char *how)
{
    if (rank >= 0 && !facts->file_timed_out && !log_add_rank(facts, rank)->death)
        log_add_rank(facts, rank)->death = arena_text(facts->pool.arena, how);
}

/* An exception that is the rank's own, and no echo of a peer's trouble. */
static void read_exception(struct log_facts *facts, struct message *message, const char *at)
{
    static const char *const echoes[] = {"NCCL", "nccl",      "HCCL",        "Hccl",   "gloo",     "Gloo",
                                         "Dist", "onnection", "ocket",       "imeout", "imed out", "Signal",
                                         "NPU",  "ACL",       "Broken pipe", "peer"};
    const char *start = message->rank < 0 ? NULL : after(message->text, "]: ", 16);
    if (!start || start > at || at - start > NAME_MAX_LENGTH || memchr(start, ' ', (size_t)(at - start)))
        return;
    struct phrase text = word_at(start, "");
    for (size_t i = 0; i < COUNT_OF(echoes); i++)
        if (strstr(text.text, echoes[i]))
            return;
    note_death(facts, message->rank, text.text);
}

static void read_launcher_kill(struct log_facts *facts, struct message *message, const char *at)
{
    int64_t process = field(at, "Sending process ", -1);
    if (process >= 0)
        *map_slot(facts->pool.arena, &facts->processes, (uint64_t)process) = facts;
    if (facts->launcher_kill_s < 0 && facts->file_timed_out)
        facts->launcher_kill_s = message->time_s;
}

/* rank      : 2 (local_rank: 2) */
static void read_summary_rank(struct log_facts *facts, struct message *message, const char *at)
{
    (void)message;
    facts->summary_rank = as_rank(field(at, ": ", -1));
    facts->least_size = MAX(facts->least_size, facts->summary_rank + 1);
}

/* exitcode  : -9 (pid: 41202). A rank that only waits ends by SIGABRT, SIGTERM or an exception. */
static void read_summary_exit(struct log_facts *facts, struct message *message, const char *at)
{
    static const char *const signals[] = {
        [4] = "SIGILL", [7] = "SIGBUS", [8] = "SIGFPE", [9] = "SIGKILL", [11] = "SIGSEGV"};
    (void)message;
    int64_t signal = -field(at, ": ", 0);
    *map_slot(facts->pool.arena, &facts->processes, (uint64_t)field(at, "pid: ", 0)) = facts;
    if (signal > 0 && signal < (int64_t)COUNT_OF(signals) && signals[signal])
        note_death(facts, facts->summary_rank, signals[signal]);
    facts->summary_rank = -1;
}

static void read_size(struct log_facts *facts, struct message *message, const char *at)
{
    (void)message;
    at += strcspn(at, "sS") + 4;
    note_size(facts, number_at(at + strspn(at, "'\"=:. "), 0));
}

static void read_communicator(struct log_facts *facts, struct message *message, const char *at)
{
    (void)message;
    note_size(facts, number_at(at + strlen(" nranks "), 0));
}

static const struct {
    const char *words;
    void (*read)(struct log_facts *facts, struct message *message, const char *at);
    bool is_librarys; /* so its line is no sign that the rank's own code runs */
} markers[] = {
    {"[PG ", read_group_tag, true},
    {"Watchdog caught collective", read_watchdog, true},
    {"Last enqueued NCCL work: ", read_dump_signal, true},
    {"watchdog got stuck", read_stuck_watchdog, true},
    {"(PID:", read_npu_error, true},
    {"The wait execution of the Notify", read_hccl, true},
    {"Getting socket times out", read_other_wait, true},
    {"] Timed out waiting ", read_other_wait, true},
    {"is setting up NCCL communicator", read_other_wait, true},
    {"group_key:", read_paddle_key, true},
    {"global_rank:", read_paddle_task, false},
    {"Error: ", read_exception, false},
    {"Sending process ", read_launcher_kill, true},
    {" CANCELLED AT ", read_launcher_kill, true},
    {"rank      : ", read_summary_rank, true},
    {"exitcode  : ", read_summary_exit, true},
    {" nranks ", read_communicator, true},
    {"world_size", read_size, false},
    {"world size", read_size, false},
    {"WORLD_SIZE", read_size, false},
};

/* "[rank 3]", "Rank 3:", "rank=3": but not "local_rank 3". */
static int32_t speaker(const struct message *message)
{
    for (const char *at = message->text; message->rank < 0 && (at = after(at, "ank", 80));) {
        if (at - message->text > 80)
            break;
        const char *start = at - 4;
        if (start >= message->text && tolower((unsigned char)*start) == 'r' &&
            (start == message->text || start[-1] == '[' || start[-1] == '(' ||
             (start[-1] == ' ' && start - 1 > message->text && !isalpha((unsigned char)start[-2]))))
            return as_rank(number_at(at + strspn(at, " =:_"), -1));
    }
    return message->rank;
}

static void note_activity(struct log_facts *facts, const struct message *message)
{
    int32_t rank = speaker(message);
    if (rank < 0 || after(message->text, ".cpp:", 100) || after(message->text, "NCCL ", 100))
        return;
    int32_t *active_s = rank_in(facts->pool.arena, &facts->by_rank, &facts->ranks, (uint64_t)rank, rank)->active_s;
    if (log_seconds_between(active_s[0], message->time_s) > 60)
        active_s[1] = active_s[0];
    active_s[0] = message->time_s;
}

static void read_message(struct log_facts *facts, struct message *message)
{
    bool is_librarys = false;
    message->time_s = find_time(message->text);
    facts->least_size = MAX(facts->least_size, message->rank + 1);
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        for (const char *at = message->text; (at = strstr(at, markers[i].words)); at++) {
            markers[i].read(facts, message, at);
            is_librarys |= markers[i].is_librarys;
        }
    if (message->time_s < 0)
        return;
    if (!is_librarys && !facts->file_timed_out)
        note_activity(facts, message);
    /* Old watchdogs print no time, so that of the next line stands for it. */
    if (facts->file_timed_out && facts->first_timeout_s < 0)
        facts->first_timeout_s = message->time_s;
    if (facts->file_timed_out && log_seconds_between(facts->last_line_s, message->time_s) >= 0)
        facts->last_line_s = message->time_s;
}

static void remove_colours(char *line)
{
    char *kept = strchr(line, '\033');
    if (!kept)
        return;
    for (const char *at = kept; *at;)
        if (at[0] == '\033' && at[1] == '[') {
            at += 2 + strspn(at + 2, "0123456789;");
            at += *at != 0;
        } else {
            *kept++ = *at++;
        }
    *kept = 0;
}

/* The next "[rank3]:", or null. */
static char *next_prefix(char *text, int32_t *rank)
{
    for (char *at = text; (at = strstr(at, "[rank")); at++) {
        size_t digits = strspn(at + 5, "0123456789");
        if (digits && at[5 + digits] == ']' && at[6 + digits] == ':' && (*rank = as_rank(number_at(at + 5, -1))) >= 0)
            return at;
    }
    return NULL;
}

void log_read_line(struct log_facts *facts, char *line)
{
    facts->has_text |= *line != 0;
    remove_colours(line);
    const char *start = line + strspn(line, " "), *end = start + strspn(start, "0123456789");
    int32_t label = as_rank(end > start && end[0] == ':' && end[1] == ' ' ? number_at(start, -1)
                                                                          : number_at(after(line, "[1,", 1), -1));
    facts->label_count = MAX(facts->label_count, label + 1);
    int32_t rank = -1, next_rank = -1;
    for (char *text = line, *next; text; text = next, rank = next_rank) {
        next = next_prefix(text + (rank >= 0), &next_rank);
        if (next)
            *next = 0;
        read_message(facts, &(struct message){text, rank, label, LOG_NO_TIME});
        if (next)
            *next = '[';
    }
}
