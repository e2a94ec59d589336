#pragma once

/* The release whose manual HTCondor's commands follow, for tools and for `if version`. */
#define CONDOR_RELEASE "25.0.0"
#define CONDOR_VERSION "$CondorVersion: " CONDOR_RELEASE " berth " BERTH_VERSION " $"
