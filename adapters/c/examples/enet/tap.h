// Records every datagram of an ENet host with one peer: ENet's own bytes, and the game's fields.

#ifndef TAP_H
#define TAP_H

#include <enet/enet.h>
#include <tickscope.h>

typedef struct {
    ENetHost *host;
    TickscopeRole role;
    TickscopeScope *scope;
    TickscopeRecorder *recorder;
    TickscopeConnection *connection;
    TickscopeMarks *marks;
    // The game's clock.
    const int64_t *now;
} Tap;

// Starts a capture at `path`. A process has at most one tap for each role.
Tap *tap_start(ENetHost *host, TickscopeRole role, const char *path, const int64_t *now);
// Gives whether all was written.
bool tap_finish(Tap *tap);

#endif
