# shellcheck shell=sh
# Scripts written for Grid Engine source this to find its commands. berth gives them SGE_ROOT.
PATH=$SGE_ROOT/../../../compat:$PATH
export PATH
