#include "base/os/output.h"

#include "base/os/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool output_open(const char *path, struct output *output, struct error *error)
{
    if (!file_check_writable(path, error))
        return false;
    *output = (struct output){.path = path};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && (!S_ISREG(old.st_mode) || strcmp(path, "/dev/stdout") == 0)) {
        output->stream = fopen(path, "ae");
    } else {
        if (!realpath(path, output->target))
            snprintf(output->target, sizeof output->target, "%s", path);
        snprintf(output->draft, sizeof output->draft, "%s.%d.tmp", output->target, (int)getpid());
        output->stream = fopen(output->draft, "wxe");
        if (output->stream && exists)
            fchmod(fileno(output->stream), old.st_mode & 0777);
    }
    return output->stream || FAIL_WRITE(error, "cannot write %s: %s", path, strerror(errno));
}

bool output_close(struct output *output, bool keep, struct error *error)
{
    int cause = fflush(output->stream) != 0 || ferror(output->stream) ? (errno ? errno : EIO) : 0;
    if (fclose(output->stream) != 0 && !cause)
        cause = errno;
    if (*output->draft && keep && !cause && rename(output->draft, output->target) != 0)
        cause = errno;
    if (*output->draft && (cause || !keep))
        unlink(output->draft);
    return cause ? FAIL_WRITE(error, "cannot write %s: %s", output->path, strerror(cause)) : keep;
}

bool file_write(const char *path, const char *data, size_t size, struct error *error)
{
    struct output output;
    if (!output_open(path, &output, error))
        return false;
    if (size)
        fwrite(data, 1, size, output.stream);
    return output_close(&output, true, error);
}
