#include "dialect/slurm/tasks/mpi.h"

#include <stdio.h>

#include "base/file.h"
#include "cli/steps.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/values.h"

CLI_SETTER(slurm_set_mpi)
{
    /* The library serves clients of every version. */
    if (str_equal(value, "pmix") || str_after(value, "pmix_v"))
        return slurm_note(option, target, "pmix", err);
    if (slurm_list_has("none,pmi2,list", value))
        return slurm_note(option, target, value, err);
    error_set(err, "berth has no '%.80s' to start MPI programs with", value);
    return fail_hint(err, -ENOTSUP, "use pmix for Open MPI, or pmi2 for MPICH");
}

/* Returns how many others there are. Nothing is known of a pilot that has yet to come. */
static int find_nodes_without_pmix(struct api *api, struct strv *lacking, struct error *err)
{
    AUTO(json) json_t *reply = NULL;
    TRY(api_get(api, "/nodes", &reply, err));
    int others = 0;
    JSON_EACH(node, json_object_get(reply, "nodes")) {
        if (json_get_bool(node, "pmix") || str_equal(json_get_string(node, "state"), "absent"))
            others++;
        else
            strv_add(lacking, json_get_string(node, "name") ?: "");
    }
    return others;
}

int slurm_list_mpi(struct api *api, struct error *err)
{
    AUTO(strv) struct strv lacking = { 0 };
    int others = find_nodes_without_pmix(api, &lacking, err);
    TRY(others);
    printf("MPI plugin types are...\n\tnone\n\tpmi2\n%s", others ? "\tpmix\n" : "");
    return 0;
}

bool slurm_is_launcher(const struct slurm_request *request)
{
    return slurm_flag(request, "external-launcher") ||
           slurm_list_has("orted,prted,hydra_pmi_proxy,hydra_bstrap_proxy,pmi_proxy",
                          path_name(request->draft.program.command.items[0]));
}

static bool needs_pmix(const struct slurm_request *request)
{
    return str_equal(slurm_setting(request, "mpi"), "pmix") && !slurm_is_launcher(request);
}

int slurm_require_mpi(struct slurm_request *request, struct api *api, struct error *err)
{
    if (!needs_pmix(request))
        return 0;
    AUTO(strv) struct strv lacking = { 0 };
    int others = find_nodes_without_pmix(api, &lacking, err);
    TRY(others);
    if (!others) {
        error_set(err, "the program needs PMIx, and no node has that");
        return fail_hint(err, -ENOTSUP, "start it with mpirun, under sbatch or salloc");
    }
    if (!lacking.count)
        return 0;
    AUTO(buf) struct buf excluded = { 0 };
    slurm_put_hosts(&excluded, &lacking);
    if (request->draft.request.excluded_nodes)
        buf_printf(&excluded, ",%s", request->draft.request.excluded_nodes);
    return draft_set(&request->draft, "excluded_nodes", excluded.data, err);
}

void slurm_choose_mpi(const struct slurm_request *request, bool alone, struct step_request *step)
{
    const char *mpi = slurm_setting(request, "mpi");
    /* A lone task that starts MPI programs of its own is better off without. */
    step->pmi = mpi ? !str_equal_nocase(mpi, "none") : !alone;
    if (needs_pmix(request))
        step->pmix = xstrdup(PMIX_WHEN_REQUIRED);
    else if (!mpi && !slurm_is_launcher(request))
        step->pmix = xstrdup(step_default_pmix(&request->draft.program));
}
