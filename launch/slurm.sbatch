#!/bin/bash
# Trains across as many Slurm time limits as it takes. The arguments are those of `psartm train`:
#
#   sbatch --nodes=8 launch/slurm.sbatch corpus.h5 -o run --topics 1000
#
#SBATCH --job-name=psartm
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

# `--exclusive` gives the job all cores of its nodes, and `--mem=0` all their memory.
# Load your site's MPI and psartm's environment here, for example:
#   module load openmpi; source ~/psartm/.venv/bin/activate

psartm launch -- train "$@" &
job=$!

# Five minutes before the limit Slurm signals this script, which also interrupts `wait`.
trap 'interrupted=1; kill -USR1 $job' USR1
while interrupted=; wait $job; code=$?; [ -n "$interrupted" ]; do :; done

# The code is 138 if the signal came before Python had started.
if [ $code = 75 ] || [ $code = 138 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $code
