#include "scenarios/read/workload/recompute.h"

#define MODULES(ROW)                                                                                                   \
    ROW("input", MODULE_INPUT, 0)                                                                                      \
    ROW("norm", MODULE_NORM, 0)                                                                                        \
    ROW("q", MODULE_Q, 0)                                                                                              \
    ROW("kv", MODULE_KV, 0)                                                                                            \
    ROW("mla-up", MODULE_Q | MODULE_KV, 0)                                                                             \
    ROW("context", MODULE_CONTEXT | MODULE_SCORES, 0)                                                                  \
    ROW("out", MODULE_ATTENTION_OUT, 0)                                                                                \
    ROW("router", MODULE_ROUTER, 0)                                                                                    \
    ROW("mlp-in", MODULE_MLP_IN, 0)                                                                                    \
    ROW("act", MODULE_ACTIVATION, 0)                                                                                   \
    ROW("mlp-out", MODULE_MLP_OUT, 0)                                                                                  \
    ROW("dense-mlp", MODULE_DENSE_MLP, 0)                                                                              \
    ROW("matmuls", MODULES_GEMM, 0)                                                                                    \
    ROW("alternate-matmuls", MODULE_Q | MODULE_MLA_DOWN | MODULE_MLP_OUT, MODULE_KV | MODULE_MLP_IN)
#define NAME(name, whole, half) name,
#define SET(name, whole, half) {whole, half, false},

static const char *const module_names[] = {MODULES(NAME) NULL};
static const struct recomputation module_sets[] = {MODULES(SET)};

#define TRAINING(member) FIELD(struct training, member)
#define MODULE_LIST .forms = FORM_TEXT | FORM_LIST, .choices = module_names

static const struct key keys[] = {
    {"recompute", KEY_CHOICE, TRAINING(recompute), "What the backward pass computes again; none by default.",
     .choices = recompute_names},
    {"recompute_modules", KEY_VALUE, NO_FIELD, "Selective recomputation repeats only these modules.", MODULE_LIST},
    {"recompute_keep", KEY_VALUE, NO_FIELD, "Selective recomputation repeats all of a layer but these.", MODULE_LIST},
    {"recompute_layers", KEY_INTEGER, TRAINING(recompute_layers),
     "The first so many layers of each stage are recomputed in full; 0 by default.", .max = MODEL_LAYERS_MAX},
    {"recompute_early_stop", KEY_BOOL, TRAINING(recompute_early_stop),
     .help = "A dense MLP's last GEMM is not repeated, as no gradient needs its output; false by default."},
    {"offload", KEY_VALUE, NO_FIELD, "The modules whose kept outputs wait in the host's memory.", MODULE_LIST},
    {0},
};
const struct section recompute_section = {.keys = keys};

static bool read_modules(struct reader *reader, const struct value *at, struct recomputation *set)
{
    for (int32_t item = 0; at && item < (at->kind == VALUE_LIST ? at->children.count : 1); item++) {
        int32_t index = 0;
        if (!read_choice(reader, at->kind == VALUE_LIST ? at->children.items[item] : at, module_names, &index))
            return false;
        set->whole |= module_sets[index].whole;
        set->half |= module_sets[index].half;
    }
    return true;
}

static bool read_policy(struct reader *reader, const struct value *node, struct training *training)
{
    const struct value *redo = value_get(node, "recompute_modules"), *keep = value_get(node, "recompute_keep");
    struct recomputation named = {0}, offloaded = {0};
    if (redo && keep)
        return FAIL_AT(reader, keep, "give either recompute_modules or recompute_keep");
    if (!read_modules(reader, redo ? redo : keep, &named) ||
        !read_modules(reader, value_get(node, "offload"), &offloaded))
        return false;
    if (redo && (named.whole & MODULE_INPUT || !named.whole))
        return FAIL_AT(reader, redo, "%s", named.whole ? "a layer's input cannot be recomputed" : "names no module");
    if (keep && named.whole & MODULE_DENSE_MLP)
        return FAIL_AT(reader, keep, "dense-mlp can only be repeated; keep mlp-in, act and mlp-out");
    named.half &= ~named.whole;
    if (keep)
        named.whole = MODULES_RECOMPUTABLE & ~(named.whole | named.half);
    if (redo || keep)
        training->selective = named;
    if (value_get(node, "offload"))
        training->offloaded = offloaded.whole | offloaded.half;
    return true;
}

/* A framework's modules say what `selective` means, and the user's also ask for it. */
bool finish_recompute(struct reader *reader, const struct value *framework, const struct value *node,
                      struct training *training)
{
    if (!read_policy(reader, framework, training) || !read_policy(reader, node, training))
        return false;
    const struct value *named =
        value_get(node, value_get(node, "recompute_keep") ? "recompute_keep" : "recompute_modules");
    if (named && !value_get(node, "recompute"))
        training->recompute = training->selective.whole ? RECOMPUTE_SELECTIVE : RECOMPUTE_NONE;
    else if (named && training->recompute != RECOMPUTE_SELECTIVE)
        reader_warn(reader, named, "has no effect without `recompute: selective`");
    return true;
}
