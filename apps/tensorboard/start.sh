# shellcheck shell=sh
need tensorboard \
    "To install it for yourself, open a Terminal session and run:" \
    "    conda install -c conda-forge tensorboard 'setuptools<81'"

exec tensorboard --logdir "$PWD" --host 127.0.0.1 --port "$BERTH_APP_PORT" \
    --path_prefix "${BERTH_APP_PREFIX%/}" --load_fast=false
