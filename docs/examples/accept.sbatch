#!/bin/bash
#SBATCH --job-name=npb-accept
#SBATCH --exclusive
#SBATCH --ntasks-per-node=1
#SBATCH --time=90
#SBATCH --signal=INT@120

# Usage: sbatch accept.sbatch STORE [SOAK_LENGTH [GPUS]]
# Checks and soaks the GPUs of each node, and drains a node that has a hardware fault.
accept() {
    local gpus=${3:-$SLURM_GPUS_ON_NODE} log status fault
    log=$(mktemp)
    trap : INT  # near the time limit, it stops pytest alone, which then prints its verdict
    pytest -p no:cacheprovider --color=no --npb-bench=health --npb-soak="$2" --npb-device=all \
        ${gpus:+--npb-expect-gpus="$gpus"} -n auto --npb-store="$1" |
        (trap '' INT; tee "$log" | sed -u "s/^/$SLURMD_NODENAME: /")
    status=${PIPESTATUS[0]}
    if fault=$(grep -m 1 '^Hardware fault: ' "$log"); then
        scontrol update NodeName="$SLURMD_NODENAME" State=DRAIN Reason="pytest-npb: $fault"
    fi
    rm -f "$log"
    return "$status"
}
export -f accept
srun --kill-on-bad-exit=0 --wait=0 bash -c 'accept "$@"' bash "$1" "${2:-1h}" "$3"
