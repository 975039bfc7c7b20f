/* The causes that a diagnosis can name, as the summary spells them. */
#pragma once

#define CAUSE_MISSING_CALL "missing-call"
#define CAUSE_EXTRA_CALL "extra-call"
#define CAUSE_OP_MISMATCH "op-mismatch"
#define CAUSE_SIZE_MISMATCH "size-mismatch"
#define CAUSE_DTYPE_MISMATCH "dtype-mismatch"
#define CAUSE_CYCLIC_WAIT "cyclic-wait"
#define CAUSE_UNMATCHED_P2P "unmatched-p2p"
#define CAUSE_SLOW_RANK "slow-rank"
#define CAUSE_DEAD_RANK "dead-rank"
#define CAUSE_LINK_DOWN "link-down"
#define CAUSE_BUFFER_DEADLOCK "buffer-deadlock"
#define CAUSE_PAUSE_STORM "pause-storm"
#define CAUSE_CROSSED_MESSAGES "crossed-messages"
#define CAUSE_GROUP_CREATION "group-creation"
#define CAUSE_UNBALANCED_GROUP_CALL "unbalanced-group-call"
#define CAUSE_DROPPED_SCALE "dropped-scale"
#define CAUSE_DEVICE_COUNT "device-count"
#define CAUSE_DUPLICATE_DEVICE "duplicate-device"
#define CAUSE_BLOCKED_ABORT "blocked-abort"
#define CAUSE_CLOSED_GROUP "closed-group"
#define CAUSE_EXCEPTION "exception"
#define CAUSE_FALSE_SUSPICION "false-suspicion"
/* For what none of those explains. */
#define CAUSE_WRONG_VALUE "wrong-value"
#define CAUSE_UNKNOWN "unknown"

/* All of them, ended by a null. */
extern const char *const cause_names[];

/* The name of the groups on which ranks create groups. Each call on it has the new group's name as its label, and
 * whatever goes wrong there is CAUSE_GROUP_CREATION. */
#define CREATION_GROUP "new_group"
