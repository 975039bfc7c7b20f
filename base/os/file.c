#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns 0 or an errno. */
static int read_all(struct arena *arena, int descriptor, size_t size_max, struct file *file)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return errno;
    if ((size_t)status.st_size > size_max && S_ISREG(status.st_mode))
        return EFBIG;
    size_t capacity = S_ISREG(status.st_mode) ? (size_t)status.st_size + 2 : 4096;
    char *data = arena_resize(arena, NULL, capacity, 1);
    for (ssize_t got; (got = read(descriptor, data + file->size, capacity - file->size - 1)) != 0;) {
        if (got < 0 && errno != EINTR)
            return errno;
        file->size += (size_t)MAX(got, 0);
        if (file->size > size_max)
            return EFBIG;
        if (file->size + 1 == capacity)
            data = arena_resize(arena, data, capacity *= 2, 1);
    }
    data[file->size] = '\0';
    file->data = data;
    return 0;
}

struct file *file_read(struct arena *arena, const char *path, size_t size_max, struct error *error)
{
    struct file *file = NEW(arena, struct file);
    file->path = file->name = arena_text(arena, path);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    int cause = descriptor < 0 ? errno : read_all(arena, descriptor, size_max, file);
    if (descriptor >= 0)
        close(descriptor);
    if (cause == EFBIG)
        error_set(error, STATUS_BAD_INPUT, "cannot read %s: it is larger than the limit of %zu MiB", path,
                  size_max >> 20);
    else if (cause)
        error_set(error, STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(cause));
    return cause ? NULL : file;
}

size_t file_start(const char *path, char *start, size_t size)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
    size_t length = file ? fread(start, 1, size - 1, file) : 0;
    if (file)
        fclose(file);
    start[length] = '\0';
    return length;
}

bool file_is_database(const char *path)
{
    char start[17];
    return file_start(path, start, sizeof start) == 16 && strcmp(start, "SQLite format 3") == 0;
}

bool file_is_same(const char *path, const char *other)
{
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool file_check_writable(const char *path, struct error *error)
{
    if (!*path)
        return FAIL_WRITE(error, "cannot write a file with an empty name");
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return FAIL_WRITE(error, "cannot write %s: it is a folder", path);
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
        return FAIL_WRITE(error, "cannot write %s: %s", path, strerror(errno));
    if (exists)
        return true;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(path_last_part(path) - path), path);
    if (access(folder, W_OK | X_OK) != 0)
        return FAIL_WRITE(error, "cannot write %s: %s", path,
                          errno == ENOENT ? "its folder does not exist" : strerror(errno));
    return true;
}

const char *path_beside(struct arena *arena, const char *file, const char *name)
{
    int folder_length = name[0] == '/' ? 0 : (int)(path_last_part(file) - file);
    return arena_printf(arena, "%.*s%s", folder_length, file, name);
}

const char *path_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_has_suffix(const char *path, const char *suffix)
{
    size_t length = strlen(path), suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(path + length - suffix_length, suffix) == 0;
}
