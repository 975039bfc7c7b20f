#include "scenarios/import/kineto/kineto_splits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef VEC(double) share_vec;

/* A list, or the text of one. PyTorch cuts a long one short, as "[a, b, ..., z]": the hidden shares get the mean. */
static share_vec read_shares(struct kineto_trace *trace, const struct plain *list, int64_t members)
{
    share_vec shares = {0};
    double sum = 0;
    for (int32_t i = 0; i < plain_count(list); i++)
        VEC_PUSH(trace->arena, &shares, (double)MAX(plain_integer(plain_item(list, i), 0), 0));
    const char *text = plain_text(list, "");
    bool cut = strstr(text, "...") && members <= IMPORT_RANKS_MAX;
    for (char *end; (text = strpbrk(text, cut ? "0123456789." : "0123456789")); text = end) {
        end = (char *)text + strspn(text, ".");
        if (end == text) {
            VEC_PUSH(trace->arena, &shares, (double)strtoll(text, &end, 10));
            sum += shares.items[shares.count - 1];
        } else {
            for (double mean = sum / MAX(shares.count, 1); shares.count + !!strpbrk(end, "0123456789") < members;)
                VEC_PUSH(trace->arena, &shares, mean);
        }
    }
    if (cut)
        recording_flaw(trace->recording, FLAW_CUT_SPLITS, "%s", trace->rank->path);
    return shares;
}

/* Splits count rows of the tensor's first dimension, so they are shares of its bytes. */
static int64_vec read_bytes(struct kineto_trace *trace, const struct plain *args, const char *splits,
                            const char *elements)
{
    const share_vec shares =
        read_shares(trace, plain_get(args, splits), plain_integer(plain_get(args, "Group size"), 0));
    double bytes = (double)MIN(plain_integer(plain_get(args, elements), 0), TORCH_ELEMENTS_MAX) *
                   torch_element_bytes(plain_text(plain_get(args, "dtype"), ""));
    double sum = 0;
    VEC_EACH(share, &shares)
        sum += *share;
    int64_vec sizes = {0};
    VEC_EACH(share, &shares)
        VEC_PUSH(trace->recording->arena, &sizes, sum > 0 && bytes > 0 ? llround(bytes * (*share / sum)) : 0);
    return sizes;
}

const struct trace_splits *kineto_splits(struct kineto_trace *trace, const struct plain *args)
{
    const struct trace_splits splits = {read_bytes(trace, args, "In split size", "In msg nelems"),
                                        read_bytes(trace, args, "Out split size", "Out msg nelems")};
    if (!splits.sends.count || !torch_element_bytes(plain_text(plain_get(args, "dtype"), "")))
        return NULL;
    return arena_copy(trace->recording->arena, &splits, 1, sizeof splits);
}
