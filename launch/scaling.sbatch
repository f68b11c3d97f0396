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

python -m benchmarks.scaling "$@" --hosts $(scontrol show hostnames)
