#!/bin/bash
# The whole job, from raw shards to the report, across as many Slurm time limits as it takes:
#
#   TOPICS=1000 BY=year sbatch --nodes=8 launch/slurm.sbatch results shards/*.jsonl
#
# Copy it to give the commands other options. What the folder holds already is not made again, so
# choose a new folder for other inputs or options.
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

out=${1:?Name the folder for the results, and then the inputs.}
shift
mkdir -p "$out" || exit

# Five minutes before the limit Slurm signals this script, which also interrupts `wait`.
trap 'is_late=1; interrupted=1; [ -z "$job" ] || kill -USR1 $job' USR1

# step FILE COMMAND... runs a command on all nodes, unless the last FILE that it writes is there.
step() {
    [ -e "$1" ] && return
    shift
    if [ -z "$is_late" ]; then
        psartm launch -- "$@" &
        job=$!
        [ -z "$is_late" ] || kill -USR1 $job # The signal came before the command had a number.
        while interrupted=; wait $job; code=$?; [ -n "$interrupted" ]; do :; done
        job=
        [ $code = 0 ] && return
        # The code is 75 after a checkpoint, and 138 if the signal has ended another command.
        [ $code = 75 ] || [ $code = 138 ] || exit $code
    fi
    if [ "$1" = import ]; then
        echo "An import cannot resume. Give the job more time or more nodes." >&2
        exit 1
    fi
    scontrol requeue "$SLURM_JOB_ID"
    exit 75
}

run=$out/run
step "$out/corpus.h5" import "$@" -o "$out/corpus.h5"
# Training knows by itself whether it has finished, and whether its settings are the same.
step "" train "$out/corpus.h5" -o "$run" --topics "${TOPICS:-100}" ${PASSES:+--passes "$PASSES"}
step "$out/tables/theta.csv" export "$run" -o "$out/tables" --top 10
step "$run/search.h5" search "$run" "${QUERY:-first search}"
if [ -n "$BY" ]; then
    step "$out/effects.csv" effects "$run" --by "$BY" -o "$out/effects.csv"
fi
step "$out/report.html" report "$run" -o "$out/report.html"
