/* condor_q -better-analyze. */
#pragma once

#include "dialect/htcondor/jobs.h"

int condor_analyze(struct selection *selection, struct error *err);
