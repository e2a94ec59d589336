# shellcheck shell=sh
need jupyter-lab \
    "To install it for yourself, open a Terminal session and run one of these:" \
    "    conda install -c conda-forge jupyterlab" \
    "    pipx install --include-deps jupyterlab" \
    "An admin can install it for everyone, or add an [environment] whose image has it."

# Only its owner can reach the socket, so it needs no token. Kernels get sockets too, in place of
# ports that anyone on the node could try.
export JUPYTER_RUNTIME_DIR="$TMPDIR/jupyter"
exec jupyter-lab --no-browser --allow-root \
    --ServerApp.sock="$BERTH_APP_SOCKET" --ServerApp.base_url="$BERTH_APP_PREFIX" \
    --ServerApp.allow_remote_access=True --ServerApp.token= --ServerApp.password= \
    --ServerApp.trust_xheaders=True \
    --KernelManager.transport=ipc --KernelManager.ip="$TMPDIR/kernel" \
    --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate
