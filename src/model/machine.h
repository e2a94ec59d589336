/* The attributes that a node has without being given them: its system, its processor and what its
 * GPUs can run. They have the names that HTCondor has made usual. */
#pragma once

#include "model/cluster.h"

/* Adds those that are known of it, as model/attributes.h holds them. */
void machine_list_attributes(const struct node *node, struct strv *list);
/* Only those of its operating system. */
void machine_list_system(const struct machine_facts *machine, struct strv *list);
/* Adds the name of each that any node could have. */
void machine_list_attribute_names(struct strv *names);
/* Whether a flag of /proc/cpuinfo has a bearing on those. */
bool machine_is_known_cpu_flag(const char *flag);

/* Fills in the distribution of the machine that this runs on. */
void machine_read_release(struct machine_facts *machine);
/* As much of it as a fact may hold; NULL if that is nothing. */
char *machine_copy_text(const char *text);
