/* A stored run's timeline and machine, and the findings drawn from them so far. Each kind of finding has a file. */
#pragma once

#include "analysis/store/stored_job.h"
#include "analysis/store/stored_machine.h"
#include "base/format.h"
#include "base/ranks.h"
#include "models/trial/repair.h"

/* Findings of one kind beyond this many are counted in a note. */
enum { FINDINGS_OF_A_KIND_MAX = 10 };

/* A design's shortcoming is reported from this share of the run. Broken hardware is reported whatever it cost. */
#define NOTABLE_SHARE 0.05

enum segment_kind {
    SEGMENT_COMPUTE,
    SEGMENT_TRANSFER, /* a call, from when its last member had started */
    SEGMENT_SETUP,    /* before a group's first call */
    SEGMENT_STALL,    /* the host issued nothing */
    SEGMENT_STUCK,    /* after the last operation that ended */
};

/* A stretch of the critical path. */
struct segment {
    enum segment_kind kind;
    struct op_place op; /* of a compute or a transfer; otherwise only the rank counts */
    int32_t group;      /* of a transfer */
    int64_t start_ps, end_ps;
};

struct finding {
    const char *kind, *cause; /* `cause` may be null */
    const char *place, *explanation, *advice;
    struct value *where, *details; /* maps; the details become fields of the finding */
    double cost_ps;
    int64_t start_ps, end_ps; /* equal if unknown */
    int32_vec chips;          /* those at fault, ascending */
    int32_t nodes[2];         /* the ends of a link */
    bool measured;            /* its cost comes from a rerun */
    bool cost_unknown;
    bool stops_job;                     /* it ranks above any cost */
    const struct finding *explained_by; /* it ranks below that one */
};

/* What the ranks do in one group, or in all groups of one name. */
struct group_load {
    double sent_bytes; /* by the member that sends most, with algorithms that send least */
    bool collectives, all_to_all, pairs;
};

struct evidence {
    struct arena *arena;
    struct stored_job job;
    struct stored_machine machine;
    int64_t end_ps;
    bool trains;                               /* it has an optimizer */
    bool in_order;                             /* rank r is on chip r */
    int32_t *rank_of_chip;                     /* -1 for none */
    int32_t *chips_as_placed, *chips_in_order; /* by rank; the second has the same chips, ascending */
    struct group_load *loads;                  /* by group */
    double most_sent_bytes;                    /* by one rank, in all its groups */
    VEC(struct segment) path;                  /* in order of time, and without gaps */
    VEC(struct finding *) findings;
    struct value *notes;
};

struct finding *findings_add(struct evidence *evidence, const char *kind, const char *cause);
/* Sets its `where`, `place`, `nodes` and tier. */
void finding_place_at_link(struct evidence *evidence, struct finding *finding, const struct stored_link *link);

/* Notes how many of `total` are beyond FINDINGS_OF_A_KIND_MAX, and returns how many are not. */
int32_t findings_to_list(struct evidence *evidence, int32_t total, const char *plural);

/* "chip 3", "chips 0-7". */
const char *name_numbers(struct arena *arena, const char *noun, const int32_vec *numbers);
/* Reorders them. The lower of the middle two, if there are two; 0 of none. */
double lower_median(double *values, int32_t count);

static inline struct phrase format_ps(double time_ps)
{
    return format_seconds(time_ps / 1e12);
}

void trace_critical_path(struct evidence *evidence);
void describe_critical_path(const struct evidence *evidence, struct value *out);

void measure_groups(struct evidence *evidence);
/* By group: whether the link, in either direction, lies between members that exchange data. The caller frees it. */
bool *groups_on_link(const struct evidence *evidence, const struct stored_link *link);
/* The other ranks of the groups in which these ranks make calls; and the names of those groups. */
int32_vec peers_of(const struct evidence *evidence, const int32_vec *ranks, text_vec *names);
/* Appends it unless it is there, or there are a dozen. */
void add_group_name(struct arena *arena, text_vec *names, const char *name);
/* "group tp", "groups tp, dp"; and puts the list as `groups`. */
const char *put_group_names(struct arena *arena, struct value *parent, const text_vec *names);

/* These add findings, in this order: the later ones read what the earlier found. */
void find_stragglers(struct evidence *evidence);
void find_degraded_links(struct evidence *evidence);
void find_overloaded_links(struct evidence *evidence);
void find_congestion_trees(struct evidence *evidence, struct store *store, int64_t run_id);
void find_bad_placement(struct evidence *evidence);
void find_step_spikes(struct evidence *evidence);
void find_rollout_losses(struct evidence *evidence, const struct value *summary);

/* Whether the finding is the mark of a fault of that kind on that target. */
bool finding_shows_fault(const struct stored_machine *machine, const struct finding *finding,
                         const struct fault_kind *kind, const char *target);
/* Replaces the estimates of cost that a rerun can. */
void measure_costs(struct evidence *evidence, const struct repair_tester *tester);

/* The only part that reads `events`. It adds no finding. */
void describe_faults(const struct evidence *evidence, struct store *store, int64_t run_id, struct value *out);
