#!/bin/bash
# Trains across as many PBS jobs as it takes. Copy it, edit it, and submit it with `qsub pbs.sh`.
# UNTESTED on a real PBS: it has run only with a stand-in for qsub.
#
#PBS -N psartm
#PBS -l select=2:ncpus=32:mpiprocs=2
#PBS -l place=scatter:excl
#PBS -l walltime=24:00:00
#PBS -j oe

cd "$PBS_O_WORKDIR" || exit 1

# Load your site's MPI and psartm's environment here, for example:
#   module load openmpi; source ~/psartm/.venv/bin/activate

# PBS gives no warning before the walltime, so psartm is told to stop a little earlier.
psartm launch -- train corpus.h5 -o run --topics 100 --time-limit 23.8h
code=$?

if [ $code = 75 ]; then
    qsub "$0"
fi
exit $code
