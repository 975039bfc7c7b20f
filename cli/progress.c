#include "cli/progress.h"

#include "base/os/clock.h"

#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

static const double QUIET_S = 0.5, REDRAW_S = 0.2;

void progress_show(struct progress *progress, double done, const char *format, ...)
{
    double now = clock_wall_s();
    if (progress->started_s == 0)
        progress->started_s = now;
    if (now - progress->started_s < QUIET_S || now - progress->shown_s < REDRAW_S)
        return;
    progress->shown_s = now;
    if (!isatty(STDERR_FILENO))
        return;
    char what[160], line[200], share[16] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    if (done >= 0)
        snprintf(share, sizeof share, "%3.0f%%  ", 100 * MIN(done, 1));
    snprintf(line, sizeof line, "%s%s (%.0f s so far)", share, what, now - progress->started_s);
    /* A line that wraps could not be drawn over. */
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    fprintf(stderr, "\r%.*s\033[K", (window.ws_col ? window.ws_col : 80) - 1, line);
    progress->visible = true;
}

void progress_clear(struct progress *progress)
{
    if (progress->visible)
        fputs("\r\033[K", stderr);
    progress->visible = false;
}

/* A signal handler has nowhere else to write. */
static atomic_int deferred_signal;
static atomic_long deferred_at_s;

/* A person who has waited and asks again is obeyed at once. A repeat that follows closely is only the same signal, sent
 * both to the process and to its group. */
static void defer(int number)
{
    long now = time(NULL);
    if (!deferred_signal) {
        deferred_at_s = now;
        deferred_signal = number;
    } else if (now > deferred_at_s + 1) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void interrupt_defer(void)
{
    static const int numbers[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction old, action = {.sa_handler = defer, .sa_flags = SA_RESTART};
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

bool interrupted(void)
{
    return deferred_signal != 0;
}

void interrupt_deliver(void)
{
    if (!interrupted())
        return;
    fputs("podsim: interrupted\n", stderr);
    signal(deferred_signal, SIG_DFL);
    raise(deferred_signal);
}
