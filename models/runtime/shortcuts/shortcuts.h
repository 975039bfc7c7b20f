/* What the shortcuts keep of a run. They use the runtime, which knows them only through hooks.h. */
#pragma once

#include "models/runtime/shortcuts/claims.h"
#include "models/runtime/shortcuts/folding/fold.h"
#include "models/runtime/shortcuts/link_loads.h"
#include "models/runtime/shortcuts/outcomes.h"

enum folding {
    FOLD_UNTIL_FAULT, /* as if there were no faults but those at time 0 */
    FOLD_AROUND_FAULTS,
    FOLD_NOTHING,
};

struct shortcuts {
    const struct fold *fold; /* null if nothing is folded */
    int64_t fold_ends_ps;
    struct arena *hot; /* for what every turn reads, which then lies on few pages */
    struct claims *claims;
    struct outcomes *outcomes;
    struct charges charges;
    struct chains *chains;
    struct rings *rings;
    struct periods *periods;
    struct link_loads *loads;  /* scratch */
    uint32_t link_epoch;       /* changes with a bandwidth or a route */
    enum folding next_folding; /* of a run that is built from this one */
    bool must_start_over;
};
