#!/bin/bash
# Trains on machines that ssh reaches without a password, with no batch system:
#
#   launch/hostfile.sh hosts.txt corpus.h5 -o run --topics 1000
#
# hosts.txt names one host on each line. Every host must see psartm's environment, the corpus and
# the run folder under the same paths. A host that is lost is left out until it answers again.
set -eu

hostfile=$1
shift
exec psartm launch --hostfile "$hostfile" -- train "$@"
