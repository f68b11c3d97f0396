#!/bin/bash
# Trains across as many Slurm time limits as it takes. The arguments are those of `psartm train`:
#
#   sbatch --nodes=8 launch/slurm.sbatch corpus.h5 -o run --topics 1000
#
#SBATCH --job-name=psartm
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

# Load your site's MPI and psartm's environment here, for example:
#   module load openmpi; source ~/psartm/.venv/bin/activate

# One worker on each node, with a thread per core. Rank 0 shares the first node.
psartm launch -n $((SLURM_JOB_NUM_NODES + 1)) -- train "$@" &
job=$!

# Five minutes before the limit Slurm signals this script, which also interrupts `wait`.
trap 'interrupted=1; kill -USR1 $job' USR1
while interrupted=; wait $job; code=$?; [ -n "$interrupted" ]; do :; done

if [ $code = 75 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $code
