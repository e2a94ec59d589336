#pragma once

#include "model/cluster.h"

/* Fills in what this machine tells of its system and its processor. */
void machine_probe(struct machine_facts *machine);
