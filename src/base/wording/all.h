/* The whole table. Other files include only the areas that they use. */
#pragma once

#include "base/wording/access.h"
#include "base/wording/cluster.h"
#include "base/wording/configuration.h"
#include "base/wording/expressions.h"
#include "base/wording/files.h"
#include "base/wording/general.h"
#include "base/wording/items.h"
#include "base/wording/jobs.h"
#include "base/wording/placement.h"
#include "base/wording/policy.h"
#include "base/wording/requests.h"
#include "base/wording/sessions.h"
#include "base/wording/sleep.h"
#include "base/wording/values.h"
#include "base/wording/waiting.h"
#include "base/wording/workflows.h"
