// The data that analysis/report/ writes into the page. The scripts of this folder share one scope, in any order.
'use strict';

/**
 * @typedef {{mean: number, low: number, high: number}} Interval
 * @typedef {[number, number][]} Ranges  first and last, ascending
 * @typedef {Record<string, number>} Figures
 *
 * @typedef {object} Recovery
 * @property {Figures} accounts_s
 * @property {string[]} policy
 * @property {number} healthy_run_s
 *
 * @typedef {Recovery & {goodput: Interval, goodput_per_chip: Interval, downtime: Interval, interruptions: Interval,
 *     failures: Interval, reroutes: Interval, replicas: number, duration_s: number}} Campaign
 *
 * @typedef {object} Run  A row of `runs`, with part of its summary. The page lists them best first.
 * @property {number} index  its place in the page
 * @property {string} label
 * @property {string} key  names it in the address
 * @property {string} file  as it was typed, or if `beside_page`, from the page's folder
 * @property {boolean} beside_page
 * @property {boolean} whole  it is compared by its whole time, and not its step
 * @property {number} id
 * @property {string} name
 * @property {string} seed
 * @property {string} version
 * @property {string} outcome
 * @property {number} time_s
 * @property {Record<string, unknown>} params  the paths that were set, and their values
 * @property {Record<string, string>} settings  the labels of those values
 * @property {Record<string, number>} orders  and their places among the values of all runs
 * @property {string} [case]
 * @property {string} [cause]
 * @property {string} [error]
 * @property {string} [workload]
 * @property {string} [system]
 * @property {string} [library]
 * @property {number} [chips]
 * @property {number} [ranks]
 * @property {number} [messages]
 * @property {number} [step_time_s]
 * @property {number} [recorded_step_time_s]
 * @property {number} [mfu]
 * @property {number} [tokens_per_s]
 * @property {number} [tokens_per_step]
 * @property {number} [peak_memory_bytes]
 * @property {boolean} [fits_memory]
 * @property {number} [chips_cost_usd]
 * @property {Figures} [memory]
 * @property {Figures} [parallel]
 * @property {Figures} [breakdown]
 * @property {Figures} [traffic]
 * @property {Figures} [cooling]
 * @property {Figures} [network]
 * @property {{name?: string, parameters: number}} [model]
 * @property {{phases?: Figures, placement?: string, trainer_idle_s?: number}} [grpo]
 * @property {Figures} [rollout]
 * @property {{op: string, bytes: number, algorithm?: string, bus_bytes_per_s?: number}} [collective]
 * @property {Campaign} [campaign]
 * @property {Recovery & {interruptions: number}} [recovery]
 */

/**
 * @typedef {{cause: string, ranks: Ranges, other_side: Ranges, group: ?string, explanation: string}} Diagnosis
 * @typedef {{ranks: Ranges, waiting_for: Ranges, call: string, group: string, since_s: number,
 *     mismatched: boolean}} Wait
 * @typedef {{kind: string, place: string, rank?: number, where?: {link?: (number|string)[]}, explanation: string,
 *     advice?: string, cost_s?: number, share?: number, start_s?: number, end_s?: number,
 *     cost_from?: string, explained_by?: number}} Finding
 * @typedef {{change: string, set: Record<string, unknown>, time_s: number, gain?: number, step_time_s?: number,
 *     goodput?: number, extra_cost_usd?: number, fits_memory?: boolean}} Advice
 * @typedef {{runs: {time_s: number}[], measure?: string, causes: {change: string, difference_s: number}[],
 *     parts: {part: string, first_s: number, second_s: number, difference_s: number}[],
 *     parts_by?: string}} Comparison  As `podsim compare --json` prints it.
 *
 * @typedef {object} Analysis  As `podsim analyze --json` prints it.
 * @property {Finding[]} findings
 * @property {number} finding_count
 * @property {Advice[]} [what_if]
 * @property {{causes: {cause: string, group?: ?string, time_s: number}[]}} [critical_path]
 * @property {{kind: string, target: string, reach: string}[]} [faults]
 * @property {string[]} [notes]
 *
 * @typedef {object} Words
 * @property {string} text
 * @property {string} [scenario]
 * @property {string[]} [notes]
 * @property {string[]} [warnings]
 * @property {number[]} [step_times_s]
 * @property {{name: string, workload: string, ranks: number, time_s?: number, alone_time_s: number,
 *     slowdown: number}[]} [jobs]
 * @property {Diagnosis[]} diagnoses
 * @property {number} diagnosis_count
 * @property {Wait[]} waiting
 * @property {number} waiting_calls
 * @property {Analysis} analysis
 * @property {Comparison} [comparison]  of the best run with this one
 */

/**
 * @typedef {object} Timeline
 * @property {number} tick_s
 * @property {number} distinct  timelines in the database
 * @property {number[]} of_rank  each rank's place in `ops`; -1 if it is left out
 * @property {number[][]} ops  in fours: label, ticks from the previous end to the start, ticks long or -1, count
 * @property {[number, string, string, ?string, string, number, ?number][]} labels
 *     id, kind, name, group, account, async, bytes
 * @property {[number, number, number, number][]} load  first and last rank, least and most seconds of compute
 *
 * @typedef {object} Tier
 * @property {{index: number, kind: string, size: number, dims: ?number[], unit_chips: number, domain_chips: number,
 *     direct: number, wraps: number, flat: number, irregular: number,
 *     technology: ?string}} shape
 * @property {number} bytes
 * @property {number} bytes_per_s  of all its links, both ways
 * @property {number} link_count
 * @property {number[]} links  in fours: each end as a step from the previous link's, mean and peak use × 10,000
 * @property {[number, number, number, number][]} windows  start, length, mean and highest use
 * @property {{from: number, to: number, links: number, bytes_per_s: number, mean: number,
 *     windows: [number, number, number][]}[]} busiest  with the start, length and bytes of each window
 *
 * @typedef {{span_s: number, chips: number, switches: [string|number][], tiers: Tier[]}} Fabric
 *
 * @typedef {object} Temperatures
 * @property {number} chips
 * @property {number} chips_per_row
 * @property {[number, number, number, number, number][]} band  column, time, lowest, mean, highest
 * @property {[number, number, number][]} cells  row, column, highest
 *
 * @typedef {{name: string, unit: string, peers: number, points: [number, number][]}} Sensor
 * @typedef {[number, string, string, string, ?number]} RunEvent  time, kind, target, detail, replica
 * @typedef {{count: number, rows: RunEvent[]}} Events
 *
 * @typedef {{words: Words, timeline: ?Timeline, fabric: ?Fabric, temperatures: ?Temperatures, sensors: Sensor[],
 *     events: ?Events, messages: [number|string, number|string, number, number, ?number][],
 *     queues: {peaks: QueueWindow[], pauses: QueueWindow[]}}} Details
 *     A message has its source, destination, bytes, start and arrival.
 * @typedef {[string, number, number, number]} QueueWindow  a link, a start, an end and an amount
 */
