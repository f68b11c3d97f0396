#!/bin/bash
# Strong and weak scaling on 1, 2, 4, ... nodes. From the top of the repository:
#
#   sbatch --nodes=16 launch/scaling.sbatch corpus.h5 --set model.n_topics=1000
#
#SBATCH --job-name=psartm-scaling
#SBATCH --ntasks-per-node=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=4:00:00

per_node=$((1 + ($(nproc) + 15) / 16))  # As `psartm launch` chooses.
ranks=$(for ((n = 1; n <= SLURM_JOB_NUM_NODES; n *= 2)); do echo $((per_node * n)); done)
python -m benchmarks.scaling "$@" --ranks $ranks
