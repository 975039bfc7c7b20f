#!/bin/sh
# seed.sh TARGET FOLDER DATA: puts a target's first inputs in FOLDER. DATA, a folder of real files, need not exist.
set -eu
target=$1 out=$2 data=$3 count=0
mkdir -p "$out"

# add FILE...: one input from those that exist, as the ranks of a job.
add() {
    count=$((count + 1))
    separator=
    for file in "$@"; do
        [ -f "$file" ] || continue
        { printf '%b' "$separator" && gzip -cdf "$file"; } | head -c 65536
        separator='\n--\n'
    done >"$out/seed$count"
}
each() { for one in "$@"; do add "$one"; done; }
lines() { for line in "$@"; do count=$((count + 1)) && printf '%b' "$line" >"$out/seed$count"; done; }

each "$(dirname "$0")/seeds/$target".*
case $target in
scenario) each scenarios/examples/*.yaml scenarios/hangs/*.yaml ;;
scalar) lines '1.5 GiB' '400Gb/s' '0-3,8' '50 mL/min' '1,5e3 us' 'faults.0.at=2 s' 'a.b={c: [1, 2]}' ;;
table) lines 'src,dst,size,start\n0,1,1 MiB,0\n' 'From;To;Bandwidth (GB/s);Latency\r\n0;s;1,5;1us\r\n1;s;2;1us\r\n' \
    'length\n100\n"2,000"\n' ;;
trace_table) lines 'rank,id,stream,op,time_us,size,group,peer,after\n0,a,s,compute,5,,,,\n0,,c,all_reduce,,64,tp,,a\n1,,,send,,8,,2,\n' ;;
failure_trace)
    lines '[{"node_id": "a", "event_time": 0.5, "event_type": "fault_start"}]' 'node,start,end\na,1 h,2 h\n'
    each "$data"/infinitehbd/fault_trace.json
    ;;
nccl_log)
    lines '# nThread 1 nGpus 8 minBytes 8 maxBytes 8\n# size count type redop root time algbw busbw #wrong\n 1048576 262144 float sum -1 40.1 26.15 45.76 0\n'
    each "$data"/nccl-tests/*.txt "$data"/machines/hccl_test_all*
    ;;
job_log) each "$data"/logs/*.log ;;
topology) each "$data"/machines/nccl_topo_*.xml "$data"/machines/nvidia_smi_* ;;
pickle)
    lines '\0200\0002}q\0000(X\0001\0000\0000\0000a]q\0001(K\0001h\0001eu.' '(dp0\nVa\n(lI1\nas.'
    each "$data"/flight-recorder/*/pickle/rank_0 "$data"/flight-recorder/*/_dump_0
    ;;
flight_recorder)
    for job in "$data"/flight-recorder/*/json "$data"/flight-recorder/*/pickle; do add "$job"/*; done
    for job in "$data"/flight-recorder/nccl_*; do add "$job"/_dump_[0-9]; done
    ;;
chakra)
    lines '\0000\0006\0010\0001\0030\0004\0070\0005\0006\0010\0002\0030\0007\0050\0001'
    for job in "$data"/chakra/*/; do add "$job"*.et; done
    ;;
esac
