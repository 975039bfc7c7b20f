/* One self-contained HTML page about stored runs. The page's own code is in assets/report/, where types.js describes
 * the data that is written here. */
#pragma once

#include "analysis/store/store.h"
#include "base/format.h"
#include "base/value.h"

struct report_source {
    struct store *store;
    int64_t run_id;   /* 0 is every run */
    const char *file; /* for commands: as it was typed, or if `beside_page`, from the page's folder */
    bool beside_page;
};

struct report_request {
    const struct report_source *sources;
    int32_t source_count;
    const char *title; /* null takes it from the runs */
    int32_vec ranks;   /* to be in the timeline even if there is no room for all */
    /* What `podsim analyze` and `podsim compare` say, which takes reruns. Null fails a store. */
    void *context;
    struct value *(*analyze)(void *context, struct report_source source, bool what_if);
    struct value *(*compare)(void *context, struct report_source first, struct report_source second);
};

/* Appends the page, which is under 10 MB however large or many the runs are. An error is that of the stores. */
bool report_write(const struct report_request *request, struct text *page);
