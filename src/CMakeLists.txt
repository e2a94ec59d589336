# The layers, from the bottom up. docs/architecture.md says what each is for.
layer(base USES PkgConfig::jansson)
layer(expr USES berth_base PkgConfig::pcre2 m)
layer(model USES berth_expr)
layer(sched USES berth_model)
layer(store USES berth_model PkgConfig::sqlite Threads::Threads)
layer(net USES berth_model llhttp ${EVENT_OPENSSL} PkgConfig::event PkgConfig::openssl)
