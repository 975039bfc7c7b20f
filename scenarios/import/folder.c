#include "scenarios/import/folder.h"

#include "base/os/file.h"
#include "base/ranks.h"
#include "scenarios/import/plain.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { LEVELS_MAX = 4, FIELDS_MAX = 12 };

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool list_folder(struct arena *arena, const char *path, text_vec *out, struct error *error)
{
    DIR *folder = opendir(path);
    if (!folder)
        return FAIL(error, "%s: cannot be read: %s", path, strerror(errno));
    const char *slash = path_has_suffix(path, "/") ? "" : "/";
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && strcmp(entry->d_name, "__MACOSX") != 0)
            VEC_PRINTF(arena, out, "%s%s%s", path, slash, entry->d_name);
    closedir(folder);
    return true;
}

bool folder_scan(struct arena *arena, const char *path, const char *what, folder_visitor *visit, void *context,
                 struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL(error, "%s: cannot be read: %s", path, strerror(errno));
    text_vec level = {0};
    VEC_PUSH(arena, &level, path);
    for (int32_t depth = 0; depth <= LEVELS_MAX && level.count; depth++) {
        VEC_SORT(&level, compare_paths);
        bool any = false;
        text_vec folders = {0};
        VEC_EACH(entry, &level) {
            bool taken = false;
            if (stat(*entry, &status) != 0)
                return FAIL(error, "%s: cannot be read: %s", *entry, strerror(errno));
            if (S_ISDIR(status.st_mode))
                VEC_PUSH(arena, &folders, *entry);
            else if (S_ISREG(status.st_mode) && !visit(context, *entry, &taken))
                return false;
            any |= taken;
        }
        if (any)
            return true;
        level = (text_vec){0};
        VEC_EACH(folder, &folders)
            if (!list_folder(arena, *folder, &level, error))
                return false;
    }
    return FAIL(error, "%s: found no %s", path, what);
}

static int32_t number_at(const char *digits)
{
    long long number = strtoll(digits, NULL, 10);
    return number < IMPORT_RANKS_MAX ? (int32_t)number : -1;
}

/* Field 0 is the number after the last "rank"; field n is the nth number from the end. */
static int32_t field_of(const char *name, int32_t field)
{
    int32_t seen = 0;
    for (const char *at = name + strlen(name); at-- > name;) {
        if (!isdigit((unsigned char)*at) || (at > name && isdigit((unsigned char)at[-1])))
            continue;
        const char *word_end = at > name && strchr("_-.= ", at[-1]) ? at - 1 : at;
        if (field ? ++seen == field : word_end - name >= 4 && strncasecmp(word_end - 4, "rank", 4) == 0)
            return number_at(at);
    }
    return -1;
}

int32_t *folder_ranks(struct arena *arena, const char *folder, const text_vec *paths)
{
    int32_t *best = NULL, best_field = 0, best_distinct = 0, best_top = 0;
    for (int32_t field = 0; field < FIELDS_MAX; field++) {
        int32_vec numbers = {NEW_ARRAY(arena, int32_t, paths->count), paths->count, paths->count};
        for (int32_t i = 0; i < paths->count; i++) {
            const char *below = paths->items[i] + MIN(strlen(folder), strlen(paths->items[i]));
            numbers.items[i] = field_of(*below ? below : path_last_part(paths->items[i]), field);
        }
        int32_vec set = ranks_sorted(arena, &numbers);
        int32_t distinct = set.count - (set.count && set.items[0] < 0), top = set.count ? set.items[set.count - 1] : 0;
        /* Ranks are smaller than the process ids and times that also differ from file to file. */
        bool smaller = distinct == best_distinct && distinct > 1 && best_field > 0 && top < best_top;
        if (!best || distinct > best_distinct || smaller) {
            best = numbers.items;
            best_field = field;
            best_distinct = distinct;
            best_top = top;
        }
    }
    return best;
}

bool folder_may_be_of_rank(const char *path)
{
    static const char *const logs[] = {".log", ".jsonl", ".out", ".err"};
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        if (path_has_suffix(path, logs[i]))
            return false;
    return strpbrk(path_last_part(path), "0123456789");
}
