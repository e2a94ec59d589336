/* Cuts Lua's source into tokens, as far as is needed to find its strings, numbers and words. */
#pragma once

enum lua_token_kind { TOKEN_OTHER, TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING, TOKEN_OPERATOR };

struct lua_token {
    enum lua_token_kind kind; /* the operators are `*`, `/` and `^` */
    const char *end;
};

/* Takes any text that is not empty. A comment is one TOKEN_OTHER, and so is "...". */
struct lua_token lua_token_at(const char *at);
