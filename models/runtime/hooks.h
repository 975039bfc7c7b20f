/* All that the runtime knows of its shortcuts. With none, it simulates every message of every rank; with them, the
 * times are the same to the picosecond. */
#pragma once

#include "models/runtime/conditions.h"

struct shortcut_hooks {
    /* One rank, link or lane may be simulated for all that behave as it does. `begin` may set `first_rank_like`,
     * `openings`, the classes of `view`, and `review_ps`, before the run's ranks are made. */
    void (*begin)(struct run *run, const effect_vec *effects);
    /* May change a new communicator into the one that stands for it, and a member into its endpoint. */
    void (*fold_comm)(const struct run *run, struct comm *comm, int32_t *member);
    /* For a communicator with `endpoint_of_member`: sets the classes of a call's lanes, or stops the run. */
    bool (*fold_lanes)(const struct comm *comm, uint64_t call_hash, struct wiring_request *request);
    /* After every few instants, and after one with `opening_ended` or requests; or, if `due`, in place of one at
     * `review_ps` or later. Returns the run to go on with, which may be another; null on error. */
    struct run *(*review)(struct run *run, bool due);
    /* The run's `probe` has issued what it can. This may bring `review_ps` forward. */
    void (*note_probe)(struct run *run);
    /* Once it has stopped: puts every message where it would be, and every rank too unless the job completed. */
    struct run *(*finish)(struct run *run);

    /* A match may end with no message sent. True if the shortcut has taken over these endpoints, which have started. */
    bool (*take_over)(struct match *match, int32_t first, int32_t end);
    /* A send or receive that has been issued may be held back from its match, and so may the next ones. If one that is
     * held cannot start so, all of the pair's have their matches on return. */
    bool (*hold)(struct task *task, struct place *place);
    bool (*start_held)(struct task *task);
    /* An async send or receive that does not contend may be posted on its idle stream, in place of being issued. Before
     * anything looks at that stream the post is settled: it ends as of its time if that has come, or gets its task. */
    bool (*post)(struct actor *actor, const struct op *op, struct stream *stream);
    void (*settle)(struct post *post);
    /* The host has come to a wait for a post. False if that has ended. Otherwise the shortcut ends the wait along with
     * it, and advances the actor; unless it is settled first, which gives the wait a task too. */
    bool (*await)(struct post *post);
    /* So may an async batch that the cursor has just passed, along with the compute and the wait that follow it. The
     * shortcut counts each as issued, and holds the host as it does for a wait. */
    bool (*post_batch)(struct actor *actor, const struct op *op, struct stream *stream);
    /* An exchange that is under way may be given a pacer. */
    void (*pace)(struct run *run, struct exchange *exchange);
    /* Whatever was taken over, held or paced goes on as messages... */
    void (*give_way)(struct run *run);
    /* ...or only what uses the path of a flow, and is not of that flow's pacer. */
    void (*make_way)(struct run *run, const struct path *path, const struct pacer *pacer);
    /* Before a link's bandwidth, or the routes across it, change. */
    void (*link_changing)(struct run *run, int32_t link, double bytes_per_s);
    /* Whether the event is a shortcut's timer that will do nothing. */
    bool (*event_lapsed)(const struct event *event);
    /* For the run's queue, and its network. */
    void (*fetch_ahead)(const struct event *events, int32_t count);
    void (*fetch_owners)(const struct flow *const *flows, int32_t count);

    /* An actor that is about to issue a collective or a compute may be taken past it, and past what follows, ahead of
     * the clock. If so this sets its `is_ahead`, and later clears that and advances it. */
    bool (*run_ahead)(struct actor *actor, const struct op *op);
    /* Puts the actors of a lease, or of every lease if that is null, into the operations that they would be in now. */
    void (*catch_up)(struct run *run, struct lease *lease);
};

extern const struct shortcut_hooks exact_shortcuts;
