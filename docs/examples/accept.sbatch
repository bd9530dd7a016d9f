#!/bin/bash
#SBATCH --job-name=npb-accept
#SBATCH --exclusive
#SBATCH --ntasks-per-node=1
#SBATCH --time=90

# Checks and soaks all the cards of each node, and drains a node that fails.
accept() {
    pytest -p no:cacheprovider --npb-bench=health --npb-soak="$2" \
        --npb-device=all -n auto --npb-store="$1"
    status=$?
    if [ "$status" = 1 ]; then # any other says nothing of the node, as with a mistyped option
        scontrol update NodeName="$SLURMD_NODENAME" State=DRAIN Reason="pytest-npb: see $1"
    fi
    return "$status"
}
export -f accept
srun --kill-on-bad-exit=0 --wait=0 bash -c 'accept "$@"' bash "$1" "${2:-1h}"
