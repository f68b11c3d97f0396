#!/bin/bash
# Times each step of the whole job on 1, 2, 4, ... nodes. From the top of the repository:
#
#   sbatch --nodes=16 launch/scaling.sbatch shards/*.jsonl --by year --topics 1000 --top 10
#
#SBATCH --job-name=psartm-scaling
#SBATCH --ntasks-per-node=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=4:00:00

python -m benchmarks scaling "$@" --hosts $(scontrol show hostnames)
