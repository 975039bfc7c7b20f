-- Brings a database of format 1 to format 2.

-- Under a lossless transport: each link's queue by window, and what back-pressure cost the messages between two ranks.
CREATE TABLE queue_rows (
    run_id INTEGER, link_id INTEGER, start_ps INTEGER, duration_ps INTEGER, peak_bytes INTEGER, paused_ps INTEGER,
    PRIMARY KEY (run_id, link_id, start_ps)) WITHOUT ROWID;
CREATE VIEW queues AS
SELECT run_id, link_id, start_ps / 1e12 AS start_s, (start_ps + duration_ps) / 1e12 AS end_s, peak_bytes,
       paused_ps / 1e12 AS paused_s
FROM queue_rows;

CREATE TABLE holdups (
    run_id INTEGER, root_link_id INTEGER, group_id INTEGER, src INTEGER, dst INTEGER, crosses_root INTEGER,
    messages INTEGER, lost_s REAL, worst_s REAL);
CREATE INDEX holdups_by_run ON holdups (run_id);

-- Of a campaign: what each replica came to, and the mean cost of each cause of failures and of the worst parts.
CREATE TABLE replica_rows (
    run_id INTEGER, replica INTEGER, goodput REAL, interruptions INTEGER, failures INTEGER, useful_s REAL,
    degraded_s REAL, lost_s REAL, checkpoint_s REAL, detection_s REAL, diagnosis_s REAL, restart_s REAL, idle_s REAL,
    PRIMARY KEY (run_id, replica)) WITHOUT ROWID;
CREATE VIEW replicas AS
SELECT run_id, replica, goodput, interruptions, useful_s, degraded_s, lost_s, checkpoint_s, detection_s, diagnosis_s,
       restart_s, idle_s
FROM replica_rows;

CREATE TABLE losses (
    run_id INTEGER, cause TEXT, part TEXT, node INTEGER, failures REAL, interruptions REAL, lost_s REAL);
CREATE INDEX losses_by_run ON losses (run_id);

CREATE TRIGGER delete_run_2 AFTER DELETE ON runs BEGIN
    DELETE FROM queue_rows WHERE run_id = old.run_id;
    DELETE FROM replica_rows WHERE run_id = old.run_id;
    DELETE FROM losses WHERE run_id = old.run_id;
    DELETE FROM holdups WHERE run_id = old.run_id;
END;
