#include "model/hardware/abilities.h"

bool node_is_able(const struct node *node, const char *ability)
{
    return strv_contains(&node->hardware.abilities, ability);
}

const char *node_find_inability(const struct node *node, const struct strv *abilities)
{
    VEC_EACH(ability, abilities)
        if (!node_is_able(node, *ability))
            return *ability;
    return NULL;
}

void abilities_add(struct strv *abilities, const char *ability)
{
    if (!strv_contains(abilities, ability))
        strv_add(abilities, ability);
}

void abilities_add_for_program(struct strv *abilities, const struct program *program)
{
    if (program->mounts.count || program->image_folder || program->image_overrides.count ||
        program->image_hides_home)
        abilities_add(abilities, ABILITY_IMAGE_OPTIONS);
    if (env_get(&program->transfer.renames, "."))
        abilities_add(abilities, ABILITY_TRANSFER_RULES);
    if (program->one_log)
        abilities_add(abilities, ABILITY_ONE_LOG);
}

void abilities_add_for_step(struct strv *abilities, const struct step_request *request,
                            bool has_image)
{
    const char *bind = request->bind ?: BIND_NONE;
    if ((!str_equal(bind, BIND_NONE) && !str_equal(bind, BIND_AUTO)) || request->bind_map.count ||
        request->memory_bind || request->nearest_gpus)
        abilities_add(abilities, ABILITY_BINDING);
    if (has_image)
        abilities_add(abilities, ABILITY_STEP_IMAGE);
    if (request->waits_for_children)
        abilities_add(abilities, ABILITY_WAITING_FOR_CHILDREN);
}
