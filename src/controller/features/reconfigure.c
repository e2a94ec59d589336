#include "controller/features/reconfigure.h"

#include "controller/admission/hooks.h"
#include "controller/auth/identities.h"
#include "controller/auth/people.h"
#include "controller/core/events.h"
#include "controller/core/revision.h"
#include "controller/jobs/files.h"
#include "controller/jobs/purge.h"
#include "controller/nodes/node_link.h"

/* Otherwise a later queue of the same name would begin closed. */
static void forget_removed_queues(struct controller *ctl)
{
    HASH_EACH(node, ctl->cluster->nodes) {
        for (size_t i = node->closed_queues.count; i-- > 0;) {
            const char *entry = node->closed_queues.items[i];
            AUTO(free) char *name = xstrndup(entry, strcspn(entry, "="));
            if (cluster_queue(ctl->cluster, name))
                continue;
            strv_remove(&node->closed_queues, i);
            node_link_save(ctl, node);
        }
    }
}

void reconfigure(struct controller *ctl, struct config *config, const char *text, const char *hook,
                 const char *hook_files, const char *user)
{
    revision_add(ctl, text, hook, hook_files, user);
    cluster_configure(ctl->cluster, config);
    forget_removed_queues(ctl);
    people_configure(ctl);
    identities_configure(ctl);
    hooks_reload(ctl);
    files_open(ctl);
    purge_open(ctl);
    node_links_configure(ctl);
    events_note(ctl, TOPIC_CONFIG, NULL);
    controller_reschedule(ctl);
}
