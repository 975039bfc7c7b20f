#include "scenarios/import/kineto/json_mend.h"

#include "base/common.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool is_escape(const unsigned char *at, size_t left)
{
    if (left < 2 || at[1] != 'u')
        return left >= 2 && at[1] && strchr("\"\\/bfnrt", at[1]);
    return left >= 6 && isxdigit(at[2]) && isxdigit(at[3]) && isxdigit(at[4]) && isxdigit(at[5]);
}

/* Each of these two returns how many bytes it has dealt with. */
static size_t mend_text(struct json_mender *mender, unsigned char *at, size_t left)
{
    if (*at == '\\' && is_escape(at, left))
        return 2;
    if (*at == '\\')
        *at = '/';
    else if (*at < ' ')
        *at = ' ';
    mender->in_text = *at != '"';
    return 1;
}

/* A word that is no number becomes empty text, which readers take as absent. */
static size_t mend_word(unsigned char *at, size_t left)
{
    static const char *const words[] = {"-infinity", "infinity", "-inf", "inf", "-nan", "nan"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t length = strlen(words[i]);
        if (length <= left && strncasecmp((const char *)at, words[i], length) == 0) {
            memset(at, ' ', length);
            at[0] = at[1] = '"';
            return length;
        }
    }
    return 1;
}

size_t json_mend(struct json_mender *mender, unsigned char *bytes, size_t count, bool are_last)
{
    size_t done = 0, held_back = are_last ? 0 : JSON_MEND_LOOKAHEAD;
    while (done + held_back < count) {
        unsigned char *at = bytes + done;
        size_t left = count - done;
        if (mender->in_text) {
            done += mend_text(mender, at, left);
            continue;
        }
        /* After a key's value, a comma can only be followed by another key. */
        if (*at == ',' && mender->in_whole_number && left > 1 && isdigit(at[1]))
            *at = '.';
        mender->in_whole_number = *at == ':' || (mender->in_whole_number && (isdigit(*at) || *at == ' '));
        mender->in_text = *at == '"';
        done += *at == '-' || isalpha(*at) ? mend_word(at, left) : 1;
    }
    return done;
}
