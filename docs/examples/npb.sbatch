#!/bin/bash
#SBATCH --job-name=npb
#SBATCH --exclusive
#SBATCH --ntasks-per-node=1
#SBATCH --time=30

# One pytest on each node, which runs every case on each of the node's cards.
store=$1
shift
srun pytest -p no:cacheprovider --npb-class=A --npb-device=all -n auto --npb-store="$store" "$@"
