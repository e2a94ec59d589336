/* The apps that sessions run. Each is a folder that holds app.conf and start.sh. */
#pragma once

#include "controller/core/controller.h"
#include "controller/features/app_fields.h"

struct app {
    char *name, *title, *summary, *listens;
    bool strips_prefix;
    int64_t order;
    app_field_list fields;
    char *script;  /* one of `script` and `problem` is set */
    char *problem; /* why its folder cannot be used */
};

typedef VEC(struct app) app_list;

extern const struct record_type app_type;

/* Reads the apps that come with berth. Call it before giving up root, while any folder can be
 * read. */
void apps_load(struct controller *ctl);
void apps_close(struct controller *ctl);

void app_cleanup(struct app *app);
/* Fills a zeroed app from the text of its app.conf. Clean it up even if this fails. */
int app_parse(struct app *app, const char *text, const char *source, struct error *err);

void app_list_cleanup(app_list *apps);
/* Lists berth's own apps and the site's, which replace those of the same name. The site's are read
 * from disk each time. */
void apps_list(const struct controller *ctl, app_list *apps);
/* The whole script of a session. `setup` may be NULL. */
char *app_compose_script(const struct controller *ctl, const struct app *app, const char *setup);
