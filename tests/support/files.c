/* A test's memory and folder. Criterion runs each test in a process of its own, so both are the process's. */
#include "base/os/output.h"
#include "tests/support/support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static struct arena *arena;
static char *folder;

struct arena *test_arena(void)
{
    return arena ? arena : (arena = arena_create(NULL));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *test_path(const char *name)
{
    if (!folder) {
        const char *parent = getenv("TMPDIR");
        folder = mkdtemp(arena_printf(test_arena(), "%s/podsim-test-XXXXXX", parent ? parent : "/tmp"));
        cr_assert_not_null(folder);
        atexit(remove_folder);
    }
    return arena_printf(test_arena(), "%s/%s", folder, name);
}

const char *test_write_bytes(const char *name, const void *data, size_t size)
{
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
        mkdir(test_path(arena_printf(test_arena(), "%.*s", (int)(slash - name), name)), 0777);
    struct error error = {0};
    cr_assert(file_write(test_path(name), data, size, &error), "%s", error.message);
    return test_path(name);
}

const char *test_write(const char *name, const char *text)
{
    return test_write_bytes(name, text, strlen(text));
}

const char *test_read(const char *path)
{
    struct error error = {0};
    const struct file *file = file_read(test_arena(), path, SIZE_MAX, &error);
    cr_assert_not_null(file, "%s", error.message);
    return file ? file->data : "";
}
