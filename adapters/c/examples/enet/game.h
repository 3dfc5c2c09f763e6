// The game's two messages. One function for each writes it, reads it and marks its fields.

#ifndef GAME_H
#define GAME_H

#include <tickscope.h>

enum { PLAYERS = 4, MESSAGE_BYTES = 32 };

typedef struct {
    uint32_t tick;
    struct {
        uint32_t x, y, health;
    } players[PLAYERS];
} Snapshot;

typedef struct {
    uint32_t tick, buttons;
} Command;

// It writes to `out`, which is zeroed, if that is set; else it reads `in`. `marks` may be NULL.
typedef struct {
    const uint8_t *in;
    uint8_t *out;
    size_t bytes;
    uint32_t position;
    TickscopeMarks *marks;
} Stream;

void game_make_labels(void);
void wire_snapshot(Stream *stream, Snapshot *snapshot);
void wire_command(Stream *stream, Command *command);

#endif
