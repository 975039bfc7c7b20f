/* What a scenario says under `recovery` and `campaign`. Read-only once built. A negative time was not given. */
#pragma once

#include "models/fault/kinds/kind.h"
#include "models/recovery/policies/table.h"

struct policy {
    enum policy_id id;
    const char *name;   /* a script's is its path */
    const char *source; /* of a script */
};

enum checkpoint_mode { CHECKPOINT_BLOCKING, CHECKPOINT_ASYNC, CHECKPOINT_MEMORY };
extern const char *const checkpoint_mode_names[];

enum checkpoint_network { NETWORK_AUTO, NETWORK_SEPARATE, NETWORK_SHARED };

struct checkpoint_settings {
    enum checkpoint_mode mode;
    double every_s; /* of useful work; INFINITY for no checkpoints */
    bool optimal;
    double cost_s;              /* how long the job is held */
    double write_s;             /* async: how much later the checkpoint can be used */
    double store_every_s;       /* in memory: the work between those that also reach storage */
    double size_bytes;          /* 0 takes the workload's */
    double storage_bytes_per_s; /* of the whole job; 0 scales with its nodes */
    double host_bytes_per_s;    /* of one chip */
    enum checkpoint_network network;
};

enum spare_unit { SPARE_AUTO, SPARE_NODE, SPARE_CHIP };
enum regrow { REGROW_ON_REPAIR, REGROW_ON_RESTART, REGROW_NEVER };

/* Each policy's keys say which of these it has. */
struct policy_settings {
    double restart_s, after_s, heartbeat_s, latency_s;
    double power; /* a share of the rated */
    enum spare_unit unit;
    int32_t min_replicas, min_tp, count;
    enum domain per;
    enum regrow regrow;
    bool rollback; /* false: where the other replicas hold all the state, only the step in progress is lost */
};

/* Finding the node to blame, once a failure has been noticed. */
struct diagnosis_settings {
    double time_s, accuracy;
    double quarantine_s; /* how long a node that is wrongly blamed stays out of service */
};

struct recovery {
    VEC(struct policy) policies; /* none at all acts as POLICY_NONE */
    double detect_s, restart_s;
    double evict_below; /* a share of the healthy speed; 0 never evicts slow parts */
    struct checkpoint_settings checkpoint;
    struct diagnosis_settings diagnosis;
    struct policy_settings of[POLICY_COUNT];
};

extern const struct recovery recovery_defaults;

bool recovery_lists(const struct recovery *recovery, enum policy_id id);

/* How long a link is down before messages go round it. */
double reroute_after_s(const struct recovery *recovery);

/* Whether there is any policy but `none`. */
bool recovery_acts(const struct recovery *recovery);

enum link_choice { LINKS_ALL, LINKS_OF_CHIPS, LINKS_BETWEEN_SWITCHES };
enum part_age { AGE_MIXED, AGE_NEW };

/* When one part fails, each other of its kind in the same domain fails with it, with this probability. */
struct spread_settings {
    enum domain domain;
    double probability;
};

/* A chip ages twice as fast for every `doubles_every_k` above `reference_c`. */
struct heat_settings {
    double doubles_every_k; /* 0 if heat makes no difference */
    double reference_c;     /* NAN is the chip's temperature in the healthy system */
};

/* The parts of this share of the nodes fail `factor` times as often. */
struct lemon_settings {
    double share, factor;
};

/* Until its repair, the fault comes and goes. */
struct flap_settings {
    double for_s, every_s; /* 0 if it does not */
};

/* A repair fails to find the cause with this probability, and the fault is then back after a mean time. */
struct recurrence_settings {
    double probability, after_s;
};

/* One way in which every part of a kind can fail. */
struct failure_class {
    struct fault fault; /* its kind and severity */
    const char *name;   /* may be null */
    double mtbf_s;
    enum domain per; /* what the MTBF is of; DOMAIN_NONE for the component itself */
    double shape;    /* of the Weibull lifetimes; 1 is exponential */
    enum part_age age;
    double repair_s;     /* INFINITY if never */
    double repair_shape; /* 0 if every repair takes just that long */
    int32_t tier;        /* of links and switches; -1 for all */
    enum link_choice links;
    int32_t pumps; /* in a CDU, if each fails alone; otherwise 0 */
    struct spread_settings spread;
    struct heat_settings hot;
    struct lemon_settings lemons;
    struct flap_settings flap;
    struct recurrence_settings recurs;
    bool needs_crew; /* its repair waits for one of the campaign's `repair_crews` */
};

struct outage {
    int32_t node; /* the trace's own numbering */
    const struct fault_kind *kind;
    double start_s, end_s, factor;
    const char *cause; /* may be null */
};

struct failure_trace {
    VEC(struct outage) outages;
    int32_t node_count; /* with those that never failed */
    double length_s;
    bool repeats; /* after its end, since its length is known */
};

struct campaign {
    double duration_s;
    int32_t repeats;
    int32_t repair_crews; /* 0 for as many as are needed */
    int32_t threads;      /* 0 is one for each core */
    int32_t simulations;  /* see speeds_create; negative chooses by the step's size */
    VEC(struct failure_class) failures;
    struct failure_trace trace;
};
