/* chat.h: finds the command in a comment. */
#pragma once

#include "base/span.h"

enum chat_verb {
    CHAT_NONE,
    CHAT_UNKNOWN, /* the argument is what was not understood */
    CHAT_HELP,
    CHAT_REVIEW, /* the argument, if there is one, is an agent */
    CHAT_REVIEW_FULL,
    CHAT_ASK,
    CHAT_RUN,
    CHAT_DISMISS, /* the argument is the rest of the line, and may be empty */
    CHAT_CANCEL,
    CHAT_PAUSE,
    CHAT_RESUME,
};

struct chat_command {
    enum chat_verb verb;
    char *argument; /* or NULL */
};

/* AUTO_CHAT_COMMAND command = {0}; */
#define AUTO_CHAT_COMMAND __attribute__((cleanup(chat_command_release))) struct chat_command
void chat_command_release(struct chat_command *command);

/* False for most comments that hold no command, and never for one that does.
 * Takes linear time, so it suits anybody's text. A NULL slug stands for any. */
bool chat_may_address(const char *body, const char *slug);

/* The first line of ordinary text that starts with /glovebox or @SLUG. Quotes,
 * code, lists and HTML are not ordinary text. The Markdown parser is slow on
 * some input, so establish first that the author may give commands. */
struct chat_command chat_parse(const char *body, const char *slug);
