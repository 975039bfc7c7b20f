/* Finds the command, runs it, and turns its result into the exit status. */
#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/progress.h"

#include <errno.h>
#include <gsl/gsl_errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static const struct command *find_command(struct invocation *call, const char *name)
{
    text_vec names = {0};
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp(name, (*command)->name) == 0)
            return *command;
        VEC_PUSH(call->arena, &names, (*command)->name);
    }
    VEC_PUSH(call->arena, &names, NULL);
    if (path_has_suffix(name, ".yaml") || path_has_suffix(name, ".yml"))
        error_set(call->error, STATUS_BAD_INPUT, "a command comes first; did you mean 'podsim run %s'?", name);
    else
        error_set(call->error, STATUS_BAD_INPUT, "unknown command '%.80s'; %s", name,
                  name_advice(call->arena, name, names.items));
    return NULL;
}

static enum status dispatch(struct invocation *call, int count, char **arguments)
{
    struct text text = {.arena = call->arena};
    if (!arguments[0]) {
        help_overview(&text);
        fputs(text.data, stderr);
        return STATUS_BAD_INPUT;
    }
    if (name_matches(arguments[0], "version") || strcmp(arguments[0], "-V") == 0) {
        printf("podsim %s\n", PODSIM_VERSION);
        return STATUS_OK;
    }
    bool wants_help = name_matches(arguments[0], "help") || strcmp(arguments[0], "-h") == 0;
    if (wants_help && !arguments[1]) {
        help_overview(&text);
        print_text(&text);
        return STATUS_OK;
    }
    call->command = find_command(call, arguments[wants_help]);
    if (!call->command)
        return STATUS_BAD_INPUT;
    if (!wants_help && !arguments_parse(call, count, arguments)) {
        const struct error cause = *call->error;
        error_set(call->error, cause.status, "%s\nTry 'podsim %s --help'.", cause.message, call->command->name);
        return cause.status;
    }
    if (!wants_help && !option_given(call, "help"))
        return call->command->main(call);
    help_command(call->command, &text);
    print_text(&text);
    return STATUS_OK;
}

void arena_exhausted(void)
{
    fputs("podsim: out of memory: the input is too large for this machine\n", stderr);
    _exit(STATUS_BAD_INPUT);
}

/* Null unless AddressSanitizer is linked in. */
extern void address_sanitizer(void) __asm__("__asan_init") __attribute__((weak));

/* Linux grants any allocation, and later kills some process when memory runs out. Under a limit the allocation fails
 * instead, and podsim says why it ends. A lower limit stays. The sanitizer maps terabytes, so it gets none. */
static void limit_memory(void)
{
    struct sysinfo machine;
    struct rlimit limit;
    if (address_sanitizer || sysinfo(&machine) != 0 || getrlimit(RLIMIT_DATA, &limit) != 0)
        return;
    rlim_t bytes = ((rlim_t)machine.totalram + machine.totalswap) * machine.mem_unit;
    limit.rlim_cur = MIN(limit.rlim_cur, bytes - bytes / 8);
    setrlimit(RLIMIT_DATA, &limit);
}

int main(int argc, char **argv)
{
    /* A file that outgrows its limit is then an error like a full disk, and GSL's errors are return values. */
    signal(SIGXFSZ, SIG_IGN);
    gsl_set_error_handler_off();
    limit_memory();

    struct error error = {0};
    struct invocation call = {.arena = arena_create(NULL), .error = &error, .program = argv[0]};
    enum status status = dispatch(&call, argc - 1, argv + (argc > 0));
    bool printed = fflush(stdout) == 0 && !ferror(stdout);
    if (!printed && status < STATUS_BAD_INPUT) {
        error_set(&error, STATUS_CANNOT_WRITE, "cannot write to standard output: %s", strerror(errno));
        status = error.status;
    }
    interrupt_deliver();
    if (status != STATUS_OK && error.status == status)
        fprintf(stderr, "podsim: %s\n", error.message);
    arena_destroy(call.arena);
    return (int)status;
}
