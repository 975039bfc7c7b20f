/* The built-in policies. Each row names a file's `ID_policy` and `ID_keys`, which are those of `recovery.NAME`. */
#pragma once

#define POLICIES(ROW)                                                                                                  \
    ROW(POLICY_SPARES, "spares", spares)                                                                               \
    ROW(POLICY_SHRINK, "shrink", shrink)                                                                               \
    ROW(POLICY_REROUTE, "reroute", reroute)                                                                            \
    ROW(POLICY_NONUNIFORM_TP, "nonuniform-tp", nonuniform_tp)                                                          \
    ROW(POLICY_RECYCLE, "recycle", recycle)                                                                            \
    ROW(POLICY_REPLAN, "replan", replan)                                                                               \
    ROW(POLICY_REPLICA_GROUPS, "replica-groups", replica_groups)                                                       \
    ROW(POLICY_BACKUP_CHIP, "backup-chip", backup_chip)                                                                \
    ROW(POLICY_REWIRE, "rewire", rewire)

#define POLICY_ID(id, name, file) id,
/* The first two do nothing, and end a list. */
enum policy_id { POLICY_NONE, POLICY_RESTART, POLICIES(POLICY_ID) POLICY_COUNT, POLICY_SCRIPT = POLICY_COUNT };
