# The layers, from the bottom up. docs/architecture.md says what each is for.
layer(base USES PkgConfig::jansson)
