/* Finds the ranks at fault in a job's joined dumps. */
#pragma once

#include "scenarios/import/flight_recorder/dump_job.h"

/* What was seen. Several have one `cause`. */
enum dump_sign {
    SIGN_MISMATCH,      /* the members disagree about a call */
    SIGN_SHIFTED,       /* they disagree because the culprits skipped an earlier one */
    SIGN_INSERTED,      /* or because the culprits, a minority, made one more than the rest */
    SIGN_LEFT_BEHIND,   /* the culprits still list a call that their peers completed */
    SIGN_NEVER_STARTED, /* their devices never began a call that their peers' did */
    SIGN_LATE,          /* they made a call after its deadline */
    SIGN_NO_DUMP,
    SIGN_NEVER_CALLED,
    SIGN_EXTRA_CALL,
    SIGN_UNMATCHED_P2P,
    SIGN_CYCLE,
    SIGN_ALL_PRESENT, /* every member is in the call, and yet it does not end */
};

struct dump_finding {
    enum dump_sign sign;
    int32_vec ranks;
    VEC(const struct dump_call *) calls; /* where it shows: one, but for a cycle */
    int64_t late_ms;                     /* SIGN_LATE: how long after the call's first part the last was made */
};

typedef VEC(struct dump_finding) dump_finding_vec;

/* One for each independent cause, the best proven first. Empty if no call is open. */
dump_finding_vec dump_blame(const struct dump_job *job);

/* Fills in the sign and ranks for a call whose parts disagree. */
void dump_blame_mismatch(const struct dump_job *job, const struct dump_call *call, struct dump_finding *finding);

/* As in a summary's `diagnosis`. */
const char *dump_finding_cause(const struct dump_finding *finding);
const char *dump_finding_explanation(struct arena *arena, const struct dump_finding *finding);
